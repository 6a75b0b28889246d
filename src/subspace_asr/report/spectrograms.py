"""An utterance before and after each front end: mel spectrograms, and the selected dimension over time."""

from collections.abc import Mapping, Sequence
from functools import cache
from types import ModuleType
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.lib.stride_tricks import sliding_window_view

from subspace_asr.base.cache import cache_folder
from subspace_asr.report.document import system_title
from subspace_asr.report.figure_style import COLUMN, legend_shape, line_styles, shortened
from subspace_asr.scoring.signal_measures import with_length

RANGE_DB = 60
_WINDOW_SECONDS, _HOP_SECONDS, _BANDS = 0.025, 0.01, 64
_SHADES = 40  # more would not show, and would make the images larger
_CARD_HEIGHT = 1.45  # inches
_DIMENSION_STEP = 0.02  # seconds; a value for each frame would blur into a band


class Scale(NamedTuple):
    """What all pictures of one example share, so that they can be compared."""

    rate: int
    length: int  # in samples
    top: float  # dB

    @property
    def seconds(self) -> float:
        return self.length / self.rate


def mel_spectrogram(samples: np.ndarray, rate: int) -> np.ndarray:
    """(bands, frames) in dB: librosa's `melspectrogram`, with 25 ms Hann frames every 10 ms.

    It is put together from librosa's filters, because its `stft` compiles unrelated code for 15 s on first import.
    """
    filters, size = _librosa().filters, round(_WINDOW_SECONDS * rate)
    frames = sliding_window_view(np.pad(samples, size // 2), size)[:: round(_HOP_SECONDS * rate)]
    powers = np.abs(np.fft.rfft(frames * filters.get_window("hann", size), 4 * size)) ** 2
    return 10 * np.log10(np.maximum(filters.mel(sr=rate, n_fft=4 * size, n_mels=_BANDS) @ powers.T, 1e-20))


def spectrogram_card(samples: np.ndarray, scale: Scale) -> Figure:
    """One signal, for the web page."""
    figure = Figure(figsize=(COLUMN, _CARD_HEIGHT))
    axes = figure.add_axes((0.125, 0.25, 0.86, 0.71), xlabel="Time (s)")
    _draw_spectrogram(axes, samples, scale)
    return figure


def dimension_card(dimensions: Mapping[str, np.ndarray], scale: Scale) -> Figure:
    """The dimension that each system selected, for the web page."""
    columns, legend_height = legend_shape(_titles(dimensions), COLUMN)
    figure = Figure(figsize=(COLUMN, 0.3 + _CARD_HEIGHT + legend_height), layout="constrained")
    axes = figure.add_subplot(xlabel="Time (s)")
    _draw_dimensions(axes, dimensions, scale)
    figure.legend(axes.get_lines(), _titles(dimensions), loc="outside upper center", ncols=columns)
    return figure


def example_figure(
    signals: Sequence[tuple[str, np.ndarray]], dimensions: Mapping[str, np.ndarray], scale: Scale
) -> Figure:
    """All titled signals and the dimensions over one time axis, for a column of a paper."""
    columns, legend_height = legend_shape(_titles(dimensions), COLUMN) if dimensions else (0, 0)
    rows = len(signals) + bool(dimensions)
    figure = Figure(figsize=(COLUMN, 0.5 + 0.95 * rows + legend_height), layout="constrained")
    panels = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
    for axes, (title, samples) in zip(panels, signals, strict=False):
        image = _draw_spectrogram(axes, samples, scale)
        axes.set_title(shortened(title), loc="left", fontsize=7.5, pad=2)
    figure.colorbar(image, ax=panels[: len(signals)], label="Level (dB)", aspect=12 * len(signals), pad=0.02)
    if dimensions:
        _draw_dimensions(panels[-1], dimensions, scale)
        figure.legend(panels[-1].get_lines(), _titles(dimensions), loc="outside upper center", ncols=columns)
    panels[-1].set_xlabel("Time (s)")
    return figure


def _draw_spectrogram(axes: Axes, samples: np.ndarray, scale: Scale) -> AxesImage:
    levels = mel_spectrogram(with_length(samples, scale.length), scale.rate) - scale.top
    hz_to_mel, highest = _librosa().hz_to_mel, scale.rate / 2
    image = axes.imshow(
        levels,
        cmap=colormaps["magma_r"].resampled(_SHADES),
        vmin=-RANGE_DB,
        vmax=0,
        origin="lower",
        aspect="auto",
        interpolation="none",  # keeps one pixel a value in the file
        extent=(0, scale.seconds, 0, hz_to_mel(highest)),
    )
    ticks = [hz for hz in (0, 1000, 2000, 4000, 8000) if hz <= highest]
    axes.set_yticks(hz_to_mel(ticks), [str(hz // 1000) for hz in ticks])
    axes.set_ylabel("kHz")
    return image


def _draw_dimensions(axes: Axes, dimensions: Mapping[str, np.ndarray], scale: Scale) -> None:
    styles = line_styles(dimensions)
    for name, values in dimensions.items():
        steps = np.array_split(values, np.clip(round(scale.seconds / _DIMENSION_STEP), 1, len(values)))
        times = (np.arange(len(steps)) + 0.5) * scale.seconds / len(steps)
        axes.plot(times, [step.mean() for step in steps], **{**styles[name], "marker": "", "linewidth": 0.9})
    axes.set(ylabel="Dimension", xlim=(0, scale.seconds), ylim=(0, None))
    axes.grid(axis="y")


def _titles(dimensions: Mapping[str, np.ndarray]) -> list[str]:
    return [shortened(system_title(name)) for name in dimensions]


@cache
def _librosa() -> ModuleType:
    """Its modules want a writable cache for numba as they load, which a read-only install and home lack."""
    import numba

    config = vars(numba.config)
    config["CACHE_DIR"] = config["CACHE_DIR"] or str(cache_folder() / "kernels" / "librosa")
    import librosa.filters

    return librosa
