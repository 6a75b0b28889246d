"""The results as one web page that holds its own pictures and audio, and has no script."""

import base64
from collections.abc import Sequence
from pathlib import Path

import jinja2

from subspace_asr.report.document import Section, snr_title, system_title

_MEDIA_TYPES = {".svg": "image/svg+xml", ".flac": "audio/flac"}


def html_page(sections: Sequence[Section], folder: Path) -> str:
    """The first section's title is the page's. The paths of pictures and audio start from `folder`."""

    def embedded(name: str) -> str:
        path = folder / name
        return f"data:{_MEDIA_TYPES[path.suffix]};base64,{base64.b64encode(path.read_bytes()).decode()}"

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        embedded=embedded, kind=lambda part: type(part).__name__, snr_title=snr_title, system_title=system_title
    )
    return environment.get_template("page.html.jinja").render(sections=sections)
