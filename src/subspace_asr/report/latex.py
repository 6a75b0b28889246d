"""The tables as LaTeX, in which users' text stays text under any engine, with no font beyond the standard ones."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from subspace_asr.report.document import Captioned, Section, Table

_MOST_ROWS, _MOST_COLUMNS = 45, 10  # what a page holds
_PREAMBLE = r"""% Compile with pdflatex, xelatex or lualatex. The folder tables/ has each table in a file of its own.
\documentclass[a4paper]{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs}
\usepackage{graphicx}
\ifdefined\pdfinfoomitdate\pdfinfoomitdate=1 \pdftrailerid{}\fi % the same bytes in each run
\setlength{\parindent}{0pt}
\raggedbottom
% A caption and a table on one page. The table shrinks if it is wider than the text.
\newsavebox{\resultbox}
\newenvironment{result}[2]
  {\begin{minipage}{\linewidth}\raggedright #2 {\footnotesize\ttfamily #1}\par\medskip\begin{lrbox}{\resultbox}}
  {\end{lrbox}\centering\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\usebox{\resultbox}}%
   \end{minipage}\par\bigskip\bigskip}
\begin{document}
"""
_SYMBOLS = {
    **{character: rf"\{character}" for character in "#%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after \\ they would start its options
    "$": r"\symbol{36}",  # \$ needs a font that many installations have only as bitmaps
    '"': r"\texttt{\symbol{34}}",
    "`": r"\`{}",
    "\\": r"\textbackslash{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "^": r"\^{}",
    "~": r"\~{}",
    "–": "--",
    "−": "$-$",
    "±": r"$\pm$",
    "≥": r"$\geq$",
    "’": "'",
    **{
        letter: rf"\{name}{{}}"
        for letter, name in zip("ßæÆœŒøØłŁı", ("ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L", "i"), strict=True)
    },
}
# The combining accents that every font encoding of LaTeX has.
_MARKS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327"
_ACCENTS = dict(zip(_MARKS, "`'^~=u.\"rHvdc", strict=True))
# An unknown character stops pdfLaTeX, and the Unicode engines drop one that the font lacks. Both print its code.
_ANY_CHARACTER = (
    r"\providecommand{\anychar}[2]"
    r'{\ifdefined\Umathcode\iffontchar\font"#2 #1\else{[U+#2]}\fi\else{[U+#2]}\fi}%'
)
_LIGATURE = re.compile(r"(?<=-)(?=-)|(?<=')(?=')|(?<=,)(?=,)")  # pairs that TeX would join into one sign
_LONGEST_LINE = 60  # characters; a column of longer prose is wrapped


def latex_document(sections: Sequence[Section], caveats: str) -> str:
    """A document that needs no other file."""
    parts = [_PREAMBLE]
    for section in sections:
        if tables := _tables(section):
            parts.append(f"\\section*{{{escaped(section.title)}}}\n")
        for name, caption, table in tables:
            file = f"tables/{name}.tex".replace("_", r"\symbol{95}")
            for number, part in enumerate(_pages(table)):
                start = rf"\begin{{result}}{{{file}}}{{{escaped(caption)}{' (Continued.)' if number else ''}}}"
                parts.append(f"{start}\n{tabular(part, caveats)}\\end{{result}}\n")
    return "\n".join([*parts, "\\end{document}\n"])


def latex_tables(sections: Sequence[Section], caveats: str) -> dict[str, str]:
    """The name and text of a file for each table. A paper brings its own float and caption."""
    return {f"{each.name}.tex": latex_table(each, caveats) for section in sections for each in _tables(section)}


def latex_table(captioned: Captioned, caveats: str = "") -> str:
    return f"% Needs booktabs.\n% \\caption{{{escaped(captioned.caption)}}}\n{tabular(captioned.table, caveats)}"


def _tables(section: Section) -> list[Captioned]:
    return [block for block in section.blocks if isinstance(block, Captioned)]


def _pages(table: Table) -> Iterator[Table]:
    """`table` in parts that fit a page, each with the header and the first column."""
    for left in range(1, len(table.header), _MOST_COLUMNS):
        header, *rows = ([row[0], *row[left : left + _MOST_COLUMNS]] for row in (table.header, *table.rows))
        for top in range(0, len(rows), _MOST_ROWS):
            yield Table(header, rows[top : top + _MOST_ROWS], [lead - top for lead in table.leads], table.prose)


def escaped(text: str) -> str:
    """`text` as LaTeX that prints it. A hyphen that signs a number becomes a minus."""
    signed = re.sub(r"(?<![\w-])-(?=\d)", "−", text).replace("0-20 dB", "0–20 dB")
    return "{}".join("".join(map(_character, part)) for part in _LIGATURE.split(signed))


def tabular(table: Table, note: str = "") -> str:
    """A booktabs `tabular`, with `note` in small print under it."""
    lines = [r"\toprule", _row(table.header), r"\midrule"]
    for number, row in enumerate(table.rows):
        lines += [r"\midrule", _row(row)] if number and number in table.leads else [_row(row)]
    lines.append(r"\bottomrule")
    if note:
        lines.append(rf"\multicolumn{{{len(table.header)}}}{{l}}{{\footnotesize {escaped(note)}}} \\")
    body = "\n".join([rf"\begin{{tabular}}{{{_columns(table)}}}", *lines, r"\end{tabular}%"])
    return f"{_ANY_CHARACTER}\n{body}\n" if r"\anychar" in body else f"{body}\n"


def _columns(table: Table) -> str:
    if not table.prose:
        return "l" + "r" * (len(table.header) - 1)
    longest = (max(map(len, column)) for column in zip(table.header, *table.rows, strict=True))
    return "".join(r"p{0.6\linewidth}" if length > _LONGEST_LINE else "l" for length in longest)


def _row(cells: Sequence[str]) -> str:
    return " & ".join(map(escaped, cells)) + r" \\"


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if " " <= character <= "~":
        return character
    if accented := re.fullmatch(f"([A-Za-z])([{_MARKS}])", unicodedata.normalize("NFD", character)):
        return rf"\{_ACCENTS[accented[2]]}{{{accented[1]}}}"
    return rf"\anychar{{{character if character.isprintable() else ''}}}{{{ord(character):04X}}}"
