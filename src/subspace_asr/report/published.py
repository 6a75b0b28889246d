"""The results that others have published, to stand beside ours."""

from statistics import fmean

from subspace_asr.report.document import Table, system_title, training_title
from subspace_asr.scoring.alignment import summed
from subspace_asr.scoring.tallies import Trainings, at_snr

# Chien and Ting (2006), Tables 1 and 2: word accuracy in percent on Aurora2, over sets A, B and C.
_SYSTEMS = "Baseline", "SS", "FA I", "FA II"
_ROWS = "No noise", "20 dB", "15 dB", "10 dB", "5 dB", "0 dB", "-5 dB"
_AURORA2 = {
    "clean": (
        (99.1, 99.3, 99.3, 99.3),
        (97.4, 97.7, 97.7, 97.9),
        (93.8, 94.5, 94.7, 94.9),
        (81.7, 85.0, 86.0, 87.2),
        (56.8, 64.0, 66.3, 70.1),
        (30.3, 38.3, 41.8, 44.7),
        (15.2, 19.8, 21.3, 22.7),
    ),
    "multi": (
        (98.9, 98.9, 99.0, 99.0),
        (98.3, 98.6, 98.6, 98.6),
        (97.6, 97.9, 98.0, 98.1),
        (95.6, 96.3, 96.4, 96.5),
        (88.3, 90.9, 91.3, 91.5),
        (63.0, 75.3, 75.8, 76.6),
        (27.5, 45.1, 45.7, 46.5),
    ),
}
_AN4 = {
    "Kaldi, monophones": 10.6,
    "Kaldi, its best without speaker adaptation": 9.1,
    "Kaldi, with speaker adaptation": 6.0,
    "ESPnet, a transformer": 7.4,
}


def published_tables(recipe: str) -> dict[str, Table]:
    """The paper's table for each training mode, with the rows of ours. Only Aurora2 has any."""
    return {training: _table(figures) for training, figures in _AURORA2.items()} if recipe == "aurora2" else {}


def an4_table(trainings: Trainings) -> Table:
    """Our word error rates without added noise, and those of other toolkits."""
    ours = {
        f"{system_title(name)}, {training_title(training)}": 100
        - summed(errors for cell, errors in tally.cells.items() if at_snr("clean")(cell)).accuracy
        for training, systems in trainings.items()
        for name, tally in systems.items()
    }
    return Table(["System", "Errors"], [[name, f"{rate:.1f}"] for name, rate in (ours | _AN4).items()], [len(ours)])


def _table(figures: tuple[tuple[float, ...], ...]) -> Table:
    rows = [*zip(_ROWS, figures, strict=True), ("Mean, 0-20 dB", tuple(map(fmean, zip(*figures[1:-1], strict=True))))]
    cells = [[name, *(f"{figure:.1f}" for figure in row)] for name, row in rows]
    return Table(["SNR", *_SYSTEMS], cells, leads=[len(figures)])
