"""Pronunciation dictionaries, in the formats of CMUdict, Kaldi and Sphinx."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from subspace_asr.base.errors import Faults, InputError, some_of
from subspace_asr.data.tables import read_text
from subspace_asr.data.utterances import as_words

Phones = tuple[str, ...]
CMUDICT = "cmudict"  # in place of a file's name
_VOWEL_NAMES = "AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW"
VOWELS = frozenset(_VOWEL_NAMES.split())
ARPABET = frozenset(f"{_VOWEL_NAMES} B CH D DH F G HH JH K L M N NG P R S SH T TH V W Y Z ZH".split())
_STRESSED = re.compile(rf"({_VOWEL_NAMES.replace(' ', '|')})[012]")
_PROBABILITY = re.compile(r"1|\d*\.\d+|\d[\d.]*e-\d+")  # of Kaldi's lexiconp.txt, where every line has as many
_MOST_PHONES = 200


@dataclass(frozen=True)
class Dictionary:
    """A user's pronunciations. If it is `english`, CMUdict has the other words."""

    entries: Mapping[str, Sequence[Phones]] = field(default_factory=dict)
    english: bool = True

    @classmethod
    def read(cls, path: str | Path) -> Dictionary:
        """A file with lines "word phone phone ...", or CMUDICT. Its phones say whether it is English."""
        return cls() if str(path) == CMUDICT else cls.parse(read_text(Path(path)), path)

    @classmethod
    def parse(cls, text: str, source: object) -> Dictionary:
        """Stress marks, Sphinx's "(2)", Kaldi's probabilities and markup such as <unk> are dropped."""
        lines = [(n, re.split(r"\s#", line)[0].strip()) for n, line in enumerate(text.split("\n"), 1)]
        rows = [(n, line, line.split()) for n, line in lines if line and not line.startswith((";;", "##", "# "))]
        while rows and all(fields[2:] and _PROBABILITY.fullmatch(fields[1]) for *_, fields in rows):
            rows = [(n, "", [fields[0], *fields[2:]]) for n, _, fields in rows]
        entries: dict[str, dict[Phones, None]] = defaultdict(dict)
        with Faults() as faults:
            for number, line, (name, *phones) in rows:
                if not phones or ("\t" in line and " " in line.partition("\t")[0].strip()):
                    cause = "has no phones" if not phones else "starts a phrase"
                    faults.add(f"{source}:{number}", f"'{name}' {cause}. Write one word a line, and then its phones.")
                elif len(words := as_words(re.sub(r"\(\d+\)$", "", name))) == 1:
                    entries[words[0]][tuple(phones)] = None
        inventory = {phone for own in entries.values() for phones in own for phone in phones}
        plain = {phone: _STRESSED.sub(r"\1", phone.upper()) for phone in inventory}
        if not entries or len(set(plain.values())) > _MOST_PHONES:
            raise InputError(f"{source}: not a lexicon of up to {_MOST_PHONES} phones. Write lines such as: two T UW")
        usual = {phone for phone in inventory if plain[phone] in ARPABET}
        # One unusual phone does not make another language, if the vowels are CMUdict's.
        english = usual == inventory or (
            2 * len(usual) > len(inventory) and any(plain[x] in VOWELS for x in usual if x.isupper())
        )
        spelt = {phone: plain[phone] if english and phone in usual else phone for phone in inventory}.__getitem__
        return cls(
            {word: list(dict.fromkeys(tuple(map(spelt, each)) for each in own)) for word, own in entries.items()},
            english,
        )

    def text(self) -> str:
        """In Kaldi's format."""
        return "".join(f"{word} {' '.join(phones)}\n" for word, own in self.entries.items() for phones in own)

    def extended(self, other: Dictionary) -> Dictionary:
        """With the pronunciations of `other` beside those that it has, CMUdict's included."""
        known = self.found(other.entries)
        added = {word: list(dict.fromkeys([*known.get(word, ()), *own])) for word, own in other.entries.items()}
        return Dictionary({**self.entries, **added}, self.english)

    def found(self, words: Iterable[str]) -> dict[str, Sequence[Phones]]:
        """The pronunciations of those words that have some. A compound such as "lights_on" is said as its parts are."""
        found = {word: self.entries.get(word, ()) for word in words}
        parts = {word: re.split("[_-]", word) for word, own in found.items() if not own}
        wanted = {part for word, own in parts.items() for part in (word, *own)}
        known = {
            **(_from_cmudict(wanted) if self.english and wanted else {}),
            **{w: self.entries[w] for w in wanted if w in self.entries},
        }
        for word, own in parts.items():
            if word in known or all(part in known for part in own):
                found[word] = known.get(word) or [sum((known[part][0] for part in own), ())]
        return {word: own for word, own in found.items() if own}

    def pronunciations(self, words: Iterable[str]) -> dict[str, Sequence[Phones]]:
        """Those of every word, or an InputError."""
        found = self.found(words := list(words))
        if missing := [f"'{word}'" for word in words if word not in found]:
            example = f"a line such as: {missing[0][1:-1]} {'T UW' if self.english else '<phone> <phone>'}"
            spelling = " Spell numbers out." * any(mark.isdigit() for mark in "".join(missing))
            raise InputError(
                f"No pronunciation is known for {some_of(missing)}.{spelling} Add each word to a file for --lexicon "
                f"(lexicon= in Python or a recipe), on {example}"
            )
        return found


def _from_cmudict(words: set[str]) -> dict[str, list[Phones]]:
    """pocketsphinx's wheel has the dictionary under a BSD licence. The package itself is not imported."""
    spec, entries = find_spec("pocketsphinx"), defaultdict(list)
    assert spec and spec.origin
    for line in read_text(Path(spec.origin).parent / "model" / "en-us" / "cmudict-en-us.dict").split("\n"):
        name, _, phones = line.partition(" ")
        if (word := name[:-3] if name[-1:] == ")" else name) in words:
            entries[word].append(tuple(phones.split()))
    return entries
