"""Heat maps as numbers and colours, which the web page and the PDF figures both draw."""

from collections.abc import Iterator

import numpy as np

from subspace_asr.report.document import Cell, HeatMaps, snr_label, system_title
from subspace_asr.scoring.tallies import Systems, layout_of, spoken_words
from subspace_asr.simulation.conditions import Condition

MOST_CONFUSED = 12
_DELETED, _INSERTED, _OTHER = "(deleted)", "(inserted)", "(other words)"
# Brewer's yellow-green-blue. It darkens steadily, so it also reads in grey and with any colour vision.
_RAMP = np.array([(255, 255, 245), (199, 233, 180), (65, 182, 196), (34, 94, 168), (8, 29, 88)])


def accuracy_maps(systems: Systems) -> HeatMaps:
    """Word accuracy in percent for each noise and SNR. More errors are darker."""
    layout = layout_of(systems)
    noises, snrs = list(dict.fromkeys(cell[:2] for cell in layout.conditions)), layout.snrs

    def row(accuracies: dict[Condition, float], letter: str, noise: str) -> Iterator[Cell]:
        for snr in snrs:
            accuracy = accuracies.get(Condition(letter, noise, snr))
            yield _cell("", 0) if accuracy is None else _cell(f"{accuracy:z.0f}", 1 - accuracy / 100)

    panels = []
    for name, tally in systems.items():
        accuracies = {cell: errors.accuracy for cell, errors in tally.cells.items()}
        panels.append((system_title(name), [list(row(accuracies, *noise)) for noise in noises]))
    return HeatMaps([f"{letter}: {noise}" for letter, noise in noises], list(map(snr_label, snrs)), panels)


def confusion_maps(systems: Systems) -> HeatMaps:
    """What became of each spoken word from 0 to 20 dB, in percent of its tokens; insertions in 100 spoken words.

    Of a large vocabulary, the rows are the words with the most errors.
    """
    spoken = spoken_words(systems)
    errors = {word: sum(n - tally.word_pairs[word, word] for tally in systems.values()) for word, n in spoken.items()}
    words = sorted(sorted(spoken, key=lambda word: (-errors[word], word))[:MOST_CONFUSED])
    places = {word: n for n, word in enumerate([*words, ""])}
    counts = np.zeros((len(systems), len(places), len(places) + 1))  # the last column gathers all other words
    for panel, tally in zip(counts, systems.values(), strict=True):
        for (said, heard), count in tally.word_pairs.items():
            if said in places:
                panel[places[said], places.get(heard, -1)] += count
    columns = [*words, _DELETED, *([_OTHER] if counts[..., -1].any() else [])]
    shares = counts[..., : len(columns)] / np.array([*(spoken[word] for word in words), spoken.total()])[:, None]

    def cell(share: float, is_right: bool) -> Cell:
        """Dark means errors on the diagonal too. The root lets rare ones show."""
        return _cell(f"{100 * share:.0f}" if share > 0.005 else "", (1 - share if is_right else share) ** 0.5)

    panels = [
        (system_title(name), [[cell(x, r == c < len(words)) for c, x in enumerate(row)] for r, row in enumerate(panel)])
        for name, panel in zip(systems, shares.tolist(), strict=True)
    ]
    return HeatMaps([*words, _INSERTED], columns, panels)


def _cell(text: str, darkness: float) -> Cell:
    return Cell(text, *_COLOURS[round(100 * min(darkness, 1))])


def _colours(darkness: float) -> tuple[str, str]:
    """A fill, and whichever of black and white has more contrast on it: at least 4.5 to 1."""
    fill = np.array([np.interp(darkness, np.linspace(0, 1, len(_RAMP)), channel) for channel in _RAMP.T]).round()
    luminance = ((fill / 255 + 0.055) / 1.055) ** 2.4 @ (0.2126, 0.7152, 0.0722)
    return "#" + bytes(fill.astype(np.uint8)).hex(), "#000000" if luminance > 0.179 else "#ffffff"


_COLOURS = [_colours(step / 100) for step in range(101)]
