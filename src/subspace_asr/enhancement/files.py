"""Enhancing audio files, of any length."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from subspace_asr.audio.reading import open_audio
from subspace_asr.audio.samples import Reading
from subspace_asr.audio.writing import write_blocks
from subspace_asr.base.errors import InputError
from subspace_asr.base.parallel import attempt, in_processes, thread_count
from subspace_asr.base.progress import progress
from subspace_asr.enhancement.enhancer import enhance_in_segments
from subspace_asr.enhancement.settings import EnhancerSettings

_FILES_A_THREAD = 4  # the fewest that keep the threads evenly busy


def enhance_files(targets: Mapping[Path, Path], settings: EnhancerSettings, reading: Reading) -> Iterator[InputError]:
    """Enhance each file into its target, and yield the faults. Small files share the cores; a large one takes all."""

    def enhance_file(source: Path, with_bar: bool = False) -> None:
        with open_audio(source, reading, math.inf) as (header, blocks):
            seconds = header.frames and -(-header.frames // header.rate)
            shown = progress(blocks, source.name, "s", seconds) if with_bar else blocks
            enhanced = enhance_in_segments(shown, header.channels, header.rate, settings)
            write_blocks(targets[source], enhanced, header, reading)

    sizes = {source: source.stat().st_size if source.is_file() else 0 for source in targets}
    share = sum(sizes.values()) / (_FILES_A_THREAD * thread_count())
    small = [source for source, size in sizes.items() if size <= share]
    faults = in_processes(partial(attempt, enhance_file), small, len(small))
    yield from filter(None, progress(faults, "Enhancing", "file", len(small)))
    yield from filter(None, (attempt(enhance_file, source, True) for source, size in sizes.items() if size > share))
