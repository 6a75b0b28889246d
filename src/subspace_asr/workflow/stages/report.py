"""The results for people: built once, and written as Markdown, as a web page and as LaTeX."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from subspace_asr.base.files import write_text
from subspace_asr.data.corpus import read_provenance
from subspace_asr.data.tables import read_table, read_text, write_tsv
from subspace_asr.data.utterances import as_words
from subspace_asr.enhancement.band_split import count_frames_per_covariance
from subspace_asr.enhancement.settings import FrontEndSettings, SubspaceSettings
from subspace_asr.report.classifier import classifier_section
from subspace_asr.report.detection import detection_section
from subspace_asr.report.document import INDEX, Example, Listening, caveats
from subspace_asr.report.front_ends import example_section, front_end_section
from subspace_asr.report.latex import latex_document, latex_tables
from subspace_asr.report.markdown import markdown_blocks, markdown_page
from subspace_asr.report.provenance import Run, making_section
from subspace_asr.report.recognition import curve_section, training_mode_section
from subspace_asr.report.summary import headline, summary_section
from subspace_asr.report.web_page import html_page
from subspace_asr.scoring.classifier_outcomes import Outcomes
from subspace_asr.scoring.detection import read_detections
from subspace_asr.scoring.quality import MEASURES, Quality, read_quality
from subspace_asr.scoring.tallies import read_tallies, spoken_words

_EXAMPLES = "figures/examples"


def report(
    tallies: Path,
    corpus: Path,
    noise: Path,
    hypotheses: list[Path],
    unprocessed: Path,
    front_ends: list[Path],
    classifier: Path,
    detections: Path,
    about: Run,
    tuned: list[Path],
    out: Path,
) -> None:
    """Write RESULTS.md, summary.txt, report.html, tables.tex, tables/ and quality.tsv to the folder `out`.

    The figures must be in `out`/figures already. `front_ends` are the quality stage's files, named <system>.npz,
    and `tuned` the tune stage's folders.
    """
    trainings, speech, noises = read_tallies(tallies), read_provenance(corpus), read_provenance(noise)
    plain, qualities = read_quality(unprocessed)[0], {path.stem: read_quality(path)[0] for path in front_ends}
    outcomes = msgspec.json.decode(classifier.read_bytes(), type=Outcomes)
    trained = {word for text in set(read_table(corpus / "train" / "text").values()) for word in as_words(text)}
    unknown_words = sorted(spoken_words(next(iter(trainings.values()))).keys() - trained)
    first, examples = headline(about, trainings, speech, noises, unknown_words), _examples(out, hypotheses)
    with_curves = [training for training, systems in trainings.items() if systems.keys() - about.outside.keys()]
    frame_counts = _count_frames_by_system(qualities)
    sections = [
        summary_section(about, trainings, first, "figures/accuracy"),
        *(training_mode_section(about, *mode, "figures/heat_maps", frame_counts) for mode in trainings.items()),
        *([detection_section(detected, "figures/detection")] if (detected := read_detections(detections)) else []),
        *([front_end_section(plain, qualities, about.tune)] if qualities else []),
        *([example_section(examples, speech.synthetic, about.tune)] if examples else []),
        *([curve_section(with_curves, "figures/training")] if with_curves else []),
        classifier_section(outcomes, "figures/classifier"),
        making_section(about, corpus, speech, noises, {path.name: _choices(path) for path in tuned}),
    ]
    notes = caveats(corpus, about.scored, about.tune)
    for name, text in latex_tables(sections, notes).items():
        write_text(out / "tables" / name, text)
    write_text(out / "tables.tex", latex_document(sections, notes))
    write_tsv(out / "quality.tsv", ["system", "snr", *MEASURES], _quality_rows({"(unprocessed)": plain, **qualities}))
    write_text(out / "report.html", html_page(sections, out))
    write_text(out / "RESULTS.md", markdown_page(sections))
    write_text(out / "summary.txt", markdown_blocks(first))


def _count_frames_by_system(qualities: Mapping[str, Quality]) -> dict[str, int]:
    """Return the frames per covariance of each subspace enhancer, from the settings that it ran with after tuning."""
    front_ends = {name: msgspec.convert(quality.settings, FrontEndSettings) for name, quality in qualities.items()}
    return {
        name: count_frames_per_covariance(front_end, qualities[name].rate)
        for name, front_end in front_ends.items()
        if isinstance(front_end, SubspaceSettings)
    }


def _choices(folder: Path) -> dict[str, object]:
    return msgspec.json.decode((folder / "searched.json").read_bytes())


def _examples(out: Path, hypotheses: list[Path]) -> list[Listening]:
    """Each example with what every system made of it. A search for its line is quicker than parsing all others."""
    examples = msgspec.json.decode((out / _EXAMPLES / INDEX).read_bytes(), type=list[Example])
    heard: list[dict[str, dict[str, str]]] = [defaultdict(dict) for _ in examples]
    for path in hypotheses:
        (training, system), text = path.absolute().parts[-3:-1], f"\n{read_text(path)}\n"
        for example, words in zip(examples, heard, strict=True):
            line = re.search(rf"\n{re.escape(example.trial.key)}[ \t](.*)", text)
            words[system][training] = " ".join(as_words(line[1])) if line else ""
    return [Listening(_EXAMPLES, *each) for each in zip(examples, heard, strict=True)]


def _quality_rows(qualities: Mapping[str, Quality]) -> Iterator[list[object]]:
    for system, quality in qualities.items():
        columns = [quality.means(measure) for measure in MEASURES]
        for snr in columns[0]:
            yield [system, snr, *("" if math.isnan(means[snr]) else round(means[snr], 4) for means in columns)]
