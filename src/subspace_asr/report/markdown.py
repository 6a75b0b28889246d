"""The results as Markdown, in which users' text stays text."""

import re
from collections.abc import Iterator, Sequence

from subspace_asr.report.document import (
    Block,
    Bullets,
    Captioned,
    Code,
    Command,
    Paragraph,
    Pictures,
    Section,
    Strong,
    Table,
)

_SPECIAL = re.compile(r"[\\`*\[\]|&$~]|<(?! )|(?<![^\W_])_|_(?![^\W_])")  # an underscore inside a word is harmless


def markdown_page(sections: Sequence[Section]) -> str:
    """The first section's title is the page's."""
    shown = [section for section in sections if not section.web_only]
    return "\n".join(
        f"{'##' if number else '#'} {escaped(section.title)}\n\n{markdown_blocks(section.blocks)}"
        for number, section in enumerate(shown)
    )


def markdown_blocks(blocks: Sequence[Block]) -> str:
    """Heat maps and audio are left to the web page."""
    return "\n\n".join(part for block in blocks for part in _parts(block)) + "\n"


def _parts(block: Block) -> Iterator[str]:
    match block:
        case Paragraph():
            yield _text(block)
        case Bullets(items):
            yield "\n".join(f"- {_text(item)}" for item in items)
        case Command(text):
            yield f"```sh\n{text}\n```"
        case Captioned(_, caption, table):
            yield from (escaped(caption), markdown_table(table))
        case Pictures(caption, _, pictures) if pictures:
            yield " ".join(f"![{escaped(picture.alt)}]({picture.stem}.svg)" for picture in pictures)
            yield escaped(caption)


def _text(paragraph: Paragraph) -> str:
    return "".join(
        f"`{span}`" if isinstance(span, Code) else f"**{escaped(span)}**" if isinstance(span, Strong) else escaped(span)
        for span in paragraph.spans
    )


def escaped(text: str) -> str:
    """`text` with all that Markdown or HTML would act on made literal."""
    return _SPECIAL.sub(lambda match: "&lt;" if match[0] == "<" else f"\\{match[0]}", text)


def markdown_table(table: Table) -> str:
    """A table whose columns also line up in a terminal."""
    header, *rows = ([escaped(cell) for cell in row] for row in (table.header, *table.rows))
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    align, mark = (str.ljust, "-") if table.prose else (str.rjust, ":")
    rule = ["-" * widths[0], *("-" * (width - 1) + mark for width in widths[1:])]

    def line(row: list[str]) -> str:
        figures = (align(cell, width) for cell, width in zip(row[1:], widths[1:], strict=True))
        return f"| {' | '.join([row[0].ljust(widths[0]), *figures])} |"

    return "\n".join(map(line, (header, rule, *rows)))
