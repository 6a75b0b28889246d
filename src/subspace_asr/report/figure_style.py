"""The look that all figures share, users' words in any script, and saving with the same bytes in each run."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager, get_font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from subspace_asr.base.files import replacing
from subspace_asr.report.document import BUILT_IN_TITLES

FONT = "DejaVu Sans"  # comes with matplotlib, and has Latin, Greek, Cyrillic and more
_LONGEST = 24
COLUMN, PAGE = 3.4, 7.0  # inches
# Okabe and Ito's colours, which suit any colour vision. Markers and dashes tell lines apart in grey too.
BLACK, GREY, ORANGE, RED = "#000000", "#666666", "#E69F00", "#D55E00"
SKY, BLUE, GREEN, PURPLE = "#56B4E9", "#0072B2", "#009E73", "#CC79A7"
_COLOURS = BLACK, ORANGE, GREEN, BLUE, RED, PURPLE, SKY, GREY
_MARKERS = "o", "s", "^", "v", "D", "P", "X", "<", ">", "*", "p"
_DASHES = (
    (4, 1.5),
    (8, 1.5),
    (1, 1.5),
    (),
    (6, 1.5, 1, 1.5),
    (2, 3),
    (3, 1, 1, 1, 1, 1),
    (5, 4),
    (7, 1, 3, 1),
    (1, 1, 1, 3),
)
_METADATA: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None, "Creator": None}}
_SETTINGS: dict[Any, Any] = {
    "font.family": FONT,
    "font.size": 8,
    "text.parse_math": False,  # a user's $ is a dollar
    "axes.titlesize": 8.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e3e3e3",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 3.4,
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
    "lines.markerfacecolor": "none",  # lines that coincide stay visible
    "lines.markeredgewidth": 0.9,
    "pdf.fonttype": 42,  # embedded TrueType: publishers refuse Type 3
    "svg.hashsalt": "subspace-asr",
}
PANEL_HEIGHT, _LEGEND_ROW, _LEGEND_HANDLE = 2.5, 0.17, 0.6  # inches


def with_fonts(text: str) -> tuple[str, list[str]]:
    """`text` and the fonts that it needs. A character that no installed font has becomes its code, as [U+4E00]."""
    fonts = [FONT if character == "\n" else _font_with(character) for character in text]
    shown = (character if font else f"[U+{ord(character):04X}]" for character, font in zip(text, fonts, strict=True))
    return "".join(shown), list(dict.fromkeys([FONT, *filter(None, fonts)]))


def shortened(name: str) -> str:
    """`name` without its middle, if it would crowd out the figure."""
    return name if len(name) <= _LONGEST else f"{name[: _LONGEST // 2]}…{name[1 - _LONGEST // 2 :]}"


def inches_of(text: str, points: float) -> float:
    """The width of `text` at a font size of `points`."""
    shown, fonts = with_fonts(text)
    font = FontProperties(family=fonts, size=points)
    return text_to_path.get_text_width_height_descent(shown, font, ismath=False)[0] / 72


@cache
def _font_with(character: str) -> str | None:
    for name, path in _fonts():
        if get_font(path).get_char_index(ord(character)):
            return name
    return None


@cache
def _fonts() -> list[tuple[str, str]]:
    """The name and file of each regular font, ours first. "Last Resort" has only placeholders."""
    regular = (font for font in fontManager.ttflist if (font.style, font.weight) == ("normal", 400))
    fonts = {(font.name, font.fname) for font in regular if not font.name.replace(" ", "").startswith("LastResort")}
    return sorted(fonts, key=lambda font: (font[0] != FONT, font))


@contextmanager
def house_style() -> Iterator[None]:
    """Draw and save inside this. A user's matplotlibrc has no effect there."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        yield


def dashes(number: int) -> tuple[int, tuple[float, ...]]:
    """A pattern that no other number has. Beyond the list, a long dash is followed by more and more dots."""
    return 0, _DASHES[number] if number < len(_DASHES) else (9, 1.2, *(1, 1.2) * (number - len(_DASHES) + 2))


def line_styles(systems: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Arguments of `plot` for each system. A built-in one looks the same in every run."""
    return {
        name: {
            "color": _COLOURS[n % len(_COLOURS)],
            "marker": _MARKERS[n % len(_MARKERS)],
            "linestyle": dashes(n),
        }
        for n, name in enumerate(dict.fromkeys([*BUILT_IN_TITLES, *systems]))
    }


def save_figure(figure: Figure, stem: Path, caveats: str = "", kinds: tuple[str, ...] = ("svg", "pdf")) -> None:
    """Write a file of each kind, with `caveats` in small print at the foot."""
    layout = figure.get_layout_engine()
    if caveats:
        height = None if layout else 0.03 / figure.get_figheight()
        figure.supxlabel(caveats, x=0.99, y=height, ha="right", fontsize=6.5, color=GREY)
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            shown, fonts = with_fonts(text.get_text())
            text.set(text=shown, fontfamily=fonts)
    if layout:  # once, and not twice for each kind
        layout.execute(figure)
        figure.set_layout_engine(None)
    for kind in kinds:
        with replacing(stem.with_name(f"{stem.name}.{kind}")) as partial:
            figure.savefig(partial, format=kind, metadata=_METADATA[kind])


def legend_shape(titles: Sequence[str], width: float) -> tuple[int, float]:
    """How many columns of `titles` fit in `width` inches, and the height of that legend in inches."""
    columns = max(1, int(width / (_LEGEND_HANDLE + max(inches_of(title, 7.5) for title in titles))))
    return columns, _LEGEND_ROW * math.ceil(len(titles) / columns)
