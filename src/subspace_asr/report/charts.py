"""The charts of a run, at the size of one or two columns of a paper."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from subspace_asr.report.document import Cell, HeatMaps, snr_label, system_title, training_title
from subspace_asr.report.figure_style import (
    BLACK,
    BLUE,
    COLUMN,
    GREEN,
    GREY,
    ORANGE,
    PAGE,
    PANEL_HEIGHT,
    PURPLE,
    RED,
    dashes,
    inches_of,
    legend_shape,
    line_styles,
    shortened,
)
from subspace_asr.scoring.classifier_outcomes import HISTOGRAM_BINS, WHITE_SNRS, Outcomes
from subspace_asr.scoring.detection import Detection
from subspace_asr.scoring.significance import estimate
from subspace_asr.scoring.tallies import Trainings, at_snr, layout_of

_STYLES = {  # one colour for each family
    "matched": (RED, "o"),
    "mfcc_dtw_matched": (PURPLE, "s"),
    "projection2": (BLUE, "^"),
    "projection1": (BLUE, "v"),
    "difference2": (GREEN, "D"),
    "difference1": (GREEN, "d"),
    "original": (ORANGE, "P"),
    "lpcc_dtw": (BLACK, "x"),
    "mfcc_dtw": (GREY, "+"),
}
_HEIGHT = 3.5  # inches
_POINTS = 6
_CELL_HEIGHT, _LINE, _GAP = 0.15, 0.18, 0.1  # inches


def accuracy_figure(trainings: Trainings) -> Figure:
    """The rows of Chien and Ting's Tables 1 and 2, from left to right."""
    systems = {name: tally for tallies in trainings.values() for name, tally in tallies.items()}
    snrs, styles = layout_of(systems).snrs, line_styles(systems)
    curves = {
        (training, name): [tally.accuracy(at_snr(snr)) for snr in snrs]
        for training, tallies in trainings.items()
        for name, tally in tallies.items()
    }
    lowest = min(map(min, curves.values()))

    def draw(axes: Axes, training: str) -> None:
        for name in trainings[training]:
            axes.plot(curves[training, name], label=name, **styles[name])
        axes.set_xticks(range(len(snrs)), list(map(snr_label, snrs)))
        axes.set(xlabel="SNR (dB)", ylabel="Word accuracy (%)", ylim=(min(0, lowest - 3), 103))

    return line_figure(list(trainings), list(systems), draw)


def detection_figure(
    panels: Mapping[str, Mapping[str, Detection]], title_of: Callable[[str], str] = training_title
) -> Figure:
    """DET curves. Both axes are logarithmic, and linear below their first step, so that they reach 0."""
    systems = list(dict.fromkeys(name for own in panels.values() for name in own))
    styles = line_styles(systems)

    def draw(axes: Axes, panel: str) -> None:
        for name, each in panels[panel].items():
            points = sorted({each.own, *each.curve})
            misses, alarms = np.transpose(list(map(each.rates, points)))
            axes.plot(alarms, misses, label=name, markevery=[points.index(each.own)], **styles[name])
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.set_yscale("symlog", linthresh=1, linscale=0.3)
        axes.set(xlabel="False alarms an hour", ylabel="Misses (%)", xlim=(0, None), ylim=(0, 100))
        axes.set_yticks(ticks := (0, 1, 2, 5, 10, 20, 50, 100), map(str, ticks))
        axes.xaxis.set_major_formatter("{x:,.0f}")

    return line_figure(list(panels), systems, draw, title_of)


def training_figure(training: str, curves: Mapping[str, Sequence[float]]) -> Figure:
    """The log-likelihood a frame of each system, less that of its first pass: their features differ in scale."""
    styles = line_styles(curves)

    def draw(axes: Axes, _: str) -> None:
        for name, values in curves.items():
            gains = [value - values[0] for value in values]
            axes.plot(range(1, len(values) + 1), gains, label=name, markersize=3, **styles[name])
        axes.set(xlabel="Pass", ylabel="Gain in log-likelihood a frame")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))

    return line_figure([training], list(curves), draw)


def line_figure(
    trainings: Sequence[str],
    systems: Sequence[str],
    draw: Callable[[Axes, str], None],
    title_of: Callable[[str], str] = training_title,
) -> Figure:
    """`draw` labels each line with one of `systems`, and a panel may lack some. The figure grows with its legend."""
    width, titles = COLUMN if len(trainings) == 1 else PAGE, [shortened(system_title(name)) for name in systems]
    columns, legend_height = legend_shape(titles, width)
    figure = Figure(figsize=(width, PANEL_HEIGHT + legend_height), layout="constrained")
    panels = figure.subplots(1, len(trainings), sharey=True, squeeze=False)[0]
    for axes, training in zip(panels, trainings, strict=True):
        draw(axes, training)
        axes.set_title(title_of(training)[:1].upper() + title_of(training)[1:])
        axes.grid(axis="y")
        axes.label_outer()
    lines = {line.get_label(): line for axes in panels for line in axes.get_lines()}
    figure.legend([lines[name] for name in systems], titles, loc="outside upper center", ncols=columns)
    return figure


def classifier_figure(outcomes: Outcomes) -> Figure:
    """Fig. 3: accuracy against the SNR of white noise, with 95% intervals."""
    figure = Figure(figsize=(COLUMN, _HEIGHT), layout="constrained")
    axes, snrs = figure.subplots(), WHITE_SNRS
    for number, (method, (colour, marker)) in enumerate(_STYLES.items()):
        values, lows, highs = np.transpose([estimate(outcomes.white[snr][method], outcomes.trials) for snr in snrs])
        axes.plot(values, marker=marker, linestyle=dashes(number), color=colour, label=method)
        axes.fill_between(np.arange(len(snrs)), lows, highs, color=colour, alpha=0.08, linewidth=0)
    axes.set_xticks(range(len(snrs)), list(map(snr_label, snrs)))
    axes.set(xlabel="SNR in white noise (dB)", ylabel="Accuracy (%)", ylim=(0, 103))
    axes.grid(axis="y")
    figure.legend(loc="outside upper center", ncols=3, fontsize=6.5, columnspacing=0.8, handlelength=3)
    return figure


def histogram_figure(outcomes: Outcomes) -> Figure:
    """Figs. 1 and 2: f(ψ, X), with a row for each word and a column for each SNR."""
    figure = Figure(figsize=(COLUMN, _HEIGHT), layout="constrained")
    panels, edges = figure.subplots(2, 2, sharex=True, sharey=True), np.linspace(0, 1, HISTOGRAM_BINS + 1)
    for axes, histogram in zip(panels.flat, outcomes.histograms, strict=True):
        axes.stairs(np.divide(histogram.counts, max(1, sum(histogram.counts))), edges, fill=True, color=BLUE)
        axes.set_title(f"“{shortened(histogram.word)}”\nat {histogram.snr} dB", fontsize=7.5)
        axes.set(xlabel="f(ψ, X)", ylabel="Share of the points", xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
        axes.label_outer()
    return figure


def heat_map_figure(maps: HeatMaps, heading: str) -> Figure:
    """As many panels abreast as fit on a page. Column names that are wider than a cell stand upright."""
    rows, columns = list(map(shortened, maps.rows)), list(map(shortened, maps.columns))
    cell_width = 0.27 if len(columns) <= 7 else 0.17
    left, widest = (max(inches_of(name, _POINTS) for name in names) for names in (rows, columns))
    upright, left = widest > cell_width, left + _GAP
    across = _GAP + max(len(columns) * cell_width, *(inches_of(shortened(title), 7.5) for title, _ in maps.panels))
    down = _LINE + len(rows) * _CELL_HEIGHT + (widest + _GAP if upright else _LINE)
    abreast = max(1, min(len(maps.panels), int((PAGE - left) / across)))
    width = max(COLUMN, left + abreast * across, inches_of(heading, 8) + 2 * _GAP)
    height = 2 * _LINE + down * math.ceil(len(maps.panels) / abreast)

    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    axes.text(width / 2, _LINE / 2, heading, ha="center", va="center")
    for number, (title, cells) in enumerate(maps.panels):
        x, y = left + across * (number % abreast), 2 * _LINE + down * (number // abreast)
        axes.text(x, y - 0.04, shortened(title), fontsize=7.5)
        _draw_cells(axes, cells, x, y, cell_width)
        for n, name in enumerate(rows if number % abreast == 0 else ()):
            axes.text(x - 0.04, y + (n + 0.5) * _CELL_HEIGHT, name, fontsize=_POINTS, ha="right", va="center")
        for n, name in enumerate(columns):
            place = x + (n + 0.5) * cell_width, y + len(rows) * _CELL_HEIGHT + 0.03
            axes.text(*place, name, fontsize=_POINTS, ha="center", va="top", rotation=90 * upright)
    return figure


def _draw_cells(axes: Axes, cells: list[list[Cell]], left: float, top: float, width: float) -> None:
    placed = [
        (left + column * width, top + row * _CELL_HEIGHT, cell)
        for row, line in enumerate(cells)
        for column, cell in enumerate(line)
    ]
    corners = [[(x, y), (x + width, y), (x + width, y + _CELL_HEIGHT), (x, y + _CELL_HEIGHT)] for x, y, _ in placed]
    fills = [cell.fill for *_, cell in placed]
    axes.add_collection(PolyCollection(corners, facecolors=fills, edgecolors="white", linewidths=0.4), autolim=False)
    for x, y, cell in placed:
        if cell.text:
            axes.text(x + width / 2, y + 0.105, cell.text, fontsize=5.5, color=cell.ink, ha="center")
