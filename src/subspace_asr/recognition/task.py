"""What a recogniser listens for: its model's own words, or a user's phrases, grammar or language model."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from subspace_asr.base.errors import InputError, some_of
from subspace_asr.data.tables import read_text
from subspace_asr.data.utterances import as_words
from subspace_asr.recognition.model_file import Model
from subspace_asr.recognition.numerals import NONZERO_DIGITS
from subspace_asr.recognition.systems import System
from subspace_asr.search.dictionary import ARPABET, Dictionary
from subspace_asr.search.grammar import Grammar, phrase_loop, word_loop
from subspace_asr.search.inventory import Inventory
from subspace_asr.search.ngram import NGram
from subspace_asr.search.topology import Lexicon

if TYPE_CHECKING:
    from subspace_asr.search.jsgf import Jsgf

log = logging.getLogger(__name__)


class PhraseList(NamedTuple):
    """Words and phrases, of which any sequence may be said."""

    phrases: list[tuple[str, ...]]


type GrammarSource = PhraseList | Jsgf | NGram | None  # None is the model's own language model or word loop


@dataclass(frozen=True)
class Task:
    """A grammar with the decoder's weights in it, and the units of its words."""

    lang: Inventory  # the model's, with any pronunciations that the user added
    source: GrammarSource
    lexicon: Lexicon
    grammar: Grammar
    jsgf: Jsgf | None = None
    sentences: Grammar | None = None  # what is accepted or rejected as a whole, if that is more than a word
    has_language_model: bool = False

    @property
    def is_one_sentence(self) -> bool:
        return self.jsgf is not None and self.sentences is None

    @property
    def reads_digit_strings(self) -> bool:
        return not self.has_language_model and all(digit in self.lexicon for digit in NONZERO_DIGITS)

    def repeated(self) -> Task:
        """For any number of a JSGF grammar's sentences."""
        return replace(self, grammar=self.grammar.repeated(), sentences=self.grammar)

    def sentence_lengths(self, words: Sequence[str]) -> list[int]:
        """Those of a run of recognised words."""
        if self.sentences:
            return self.sentences.sentence_lengths(words)
        return [len(words)] if self.jsgf else [1] * len(words)


def select_task(
    model: Model,
    current: Task | None,
    words: Sequence[str] | str | None,
    grammar: str | Path | None,
    lm: str | Path | None,
    lexicon: str | Path | None,
) -> Task:
    """Read the arguments of `Recognizer.listening_for`, and return the task that replaces `current`."""
    if sum(choice is not None for choice in (words, grammar, lm)) > 1:
        raise InputError("Give only one of the words, a grammar and a language model.")
    lang = current.lang if current else model.models
    if lexicon:
        lang = with_pronunciations(lang, lexicon)
    source: GrammarSource = None
    if grammar is not None:
        source = _read_jsgf(grammar)
    elif words is not None:
        phrases = map(as_words, words.split(",") if isinstance(words, str) else words)
        source = PhraseList([phrase for phrase in phrases if phrase])
    elif lm:
        source = read_language_model(lm, lang)
    elif lexicon and current:
        source = current.source
    return build_task(model, lang, source)


def build_task(model: Model, lang: Inventory, source: GrammarSource) -> Task:
    """Weight the grammar of `source` by the decoder settings of `model`, and look up its words in `lang`."""
    settings = model.system.decoder
    selected = model.language_model if source is None else source
    if selected is None:
        return Task(lang, source, lang.lexicon, word_loop(lang.lexicon, settings.insertion_penalty))
    if isinstance(selected, NGram):
        lexicon = lang.lexicon_for(known_words(lang, selected.words))
        grammar = selected.grammar(lexicon).weighted(settings.lm_weight, settings.lm_penalty)
        return Task(lang, source, lexicon, grammar, has_language_model=True)
    if isinstance(selected, PhraseList):
        if not selected.phrases:
            raise InputError("The list of words is empty. Name some, such as yes,no.")
        loop = phrase_loop(selected.phrases)
        grammar = loop.weighted(1, settings.insertion_penalty)
        return Task(lang, source, lang.lexicon_for(loop.words), grammar, sentences=loop if loop.arcs[1:] else None)
    grammar = selected.grammar.weighted(settings.lm_weight, settings.insertion_penalty)
    return Task(lang, source, _look_up_jsgf_words(lang, selected), grammar, selected)


def with_pronunciations(models: Inventory, lexicon: str | Path) -> Inventory:
    """`models` with those of a file too. Words of its vocabulary gain them as well."""
    if not models.spelling:
        raise InputError("The model has whole words, so a lexicon adds none. Train one with --system phones.")
    more, tying = Dictionary.read(lexicon), models.spelling.tying
    for word, phones in ((word, phones) for word, own in more.entries.items() for phones in own):
        if unknown := [each for each in tying.sayable(phones) if each not in tying.phones and each not in ARPABET]:
            cause = f"'{word}' has the phone {unknown[0]}, which the model lacks"
            raise InputError(f"{lexicon}: {cause}. Use these: {' '.join(tying.phones)}")
    spelling = replace(models.spelling, dictionary=models.spelling.dictionary.extended(more))
    return Inventory(spelling.lexicon(models.words), models.topology, spelling=spelling)


def known_words(models: Inventory, words: Sequence[str]) -> list[str]:
    """Those that have a model or a pronunciation."""
    new = [word for word in words if word not in models.lexicon]
    sayable = set(models.spelling.sayable_words(new) if models.spelling and new else ())
    return [word for word in words if word in models.lexicon or word in sayable]


def language_model_for(
    system: System, models: Inventory, sentences: Iterable[Sequence[str]], arpa: str | Path | None = None
) -> NGram | None:
    """What a newly trained model stores: that of an ARPA file, an n-gram of the training text, or none."""
    if arpa:
        return read_language_model(arpa, models)
    return NGram.estimate(sentences, order, models.words) if (order := system.decoder.lm_order) else None


def read_language_model(path: str | Path, models: Inventory) -> NGram:
    """An ARPA file, which may be made for a larger vocabulary than the model has."""
    ngram = NGram.read(Path(path))
    if not (known := set(known_words(models, ngram.words))):
        raise InputError(
            f"{path}: the model knows none of its words. Pass a language model for {some_of(models.words)}."
        )
    if unknown := [word for word in ngram.words if word not in known]:
        log.warning("%s: these words have no model or pronunciation, and cannot be heard: %s", path, some_of(unknown))
    return ngram


def _read_jsgf(grammar: str | Path) -> Jsgf:
    from subspace_asr.search.jsgf import Jsgf

    is_text = isinstance(grammar, str) and ";" in grammar and "=" in grammar
    jsgf = Jsgf(str(grammar), "The grammar") if is_text else Jsgf(read_text(Path(grammar)), grammar)
    if not jsgf.grammar.words or not jsgf.grammar.allows_a_sentence:
        raise InputError(
            f"{jsgf.source}:1: its public rules allow no sentence. Give each rule a way to end with words."
        )
    return jsgf


def _look_up_jsgf_words(lang: Inventory, jsgf: Jsgf) -> Lexicon:
    words = jsgf.grammar.words
    try:
        return lang.lexicon_for(words)
    except InputError as error:
        line = min(jsgf.lines[word] or 1 for word in set(words) - set(known_words(lang, words)))
        raise InputError(f"{jsgf.source}:{line}: {error}") from None
