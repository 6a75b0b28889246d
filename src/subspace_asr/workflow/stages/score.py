"""The tables of all errors."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from subspace_asr.base.files import write_text
from subspace_asr.data.data_dir import read_data_dir, write_trn
from subspace_asr.data.tables import read_table, write_tsv
from subspace_asr.data.utterances import as_words
from subspace_asr.scoring.alignment import Errors, Words
from subspace_asr.scoring.tallies import Layout, Tally, Trainings, in_headline, write_tallies
from subspace_asr.simulation.conditions import Condition, read_copies


def score(data: Path, hypotheses: list[Path], out: Path, speakers: Path, confusions: Path, tallies: Path) -> None:
    """Write the errors by condition to `out`. Those by speaker and by pair of words cover 0 to 20 dB.

    Hypotheses are at .../<training>/<system>/<file>. `tallies` gets each utterance's errors, for later stages.
    """
    trainings = _counted(data, hypotheses)
    write_tallies(tallies, trainings)
    tables = (
        (out, [*Condition._fields, *Errors._fields, "accuracy"], _by_condition),
        (speakers, ["speaker", *Errors._fields], _by_speaker),
        (confusions, ["spoken", "recognised", "count"], _by_words),
    )
    for path, columns, rows_of in tables:
        rows = (
            (training, system, *row)
            for training, systems in trainings.items()
            for system, tally in systems.items()
            for row in rows_of(tally)
        )
        write_tsv(path, ["training", "system", *columns], rows)


def _counted(data: Path, hypotheses: list[Path]) -> Trainings:
    copies, speakers = read_copies(data), read_table(data / "utt2spk")
    layout = Layout.of(list(copies.values()), [speakers[key] for key in copies])
    words_of = cache(as_words)  # most lines repeat, over conditions and systems

    def transcripts(path: Path) -> list[Words]:
        lines = read_table(path)
        return [words_of(lines.get(key, "")) for key in copies]

    references = transcripts(data / "text")
    trainings: dict[str, dict[str, Tally]] = defaultdict(dict)
    for path in hypotheses:
        training, system = path.absolute().parts[-3:-1]
        trainings[training][system] = layout.tally(references, transcripts(path))
    return trainings


def _by_condition(tally: Tally) -> Iterator[tuple]:
    return ((*condition, *errors, round(errors.accuracy, 2)) for condition, errors in tally.cells.items())


def _by_speaker(tally: Tally) -> Iterator[tuple]:
    return ((speaker, *errors) for speaker, errors in tally.by_speaker(in_headline).items())


def _by_words(tally: Tally) -> Iterator[tuple]:
    return ((*pair, count) for pair, count in tally.word_pairs.items())


def references(data: Path, trn: Path, stm: Path) -> None:
    """Write what was said in NIST's formats, so that sclite can score the trn and CTM files of each system."""
    utterances = read_data_dir(data)
    write_trn(trn, {each.label.id: each.label.words for each in utterances})
    lines = (
        f"{label.id} 1 {label.speaker} 0.000 {end - start:.3f} {' '.join(label.words)}\n"
        for label, (start, end) in ((each.label, each.segment or (0, 0)) for each in utterances)
    )
    write_text(stm, "".join(lines))
