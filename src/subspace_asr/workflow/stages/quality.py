"""What a front end does to the signal: measures on a sample of set A, and a few examples to see and hear."""

from collections import ChainMap, defaultdict
from functools import partial
from itertools import groupby
from pathlib import Path

import msgspec
import numpy as np

from subspace_asr.base.parallel import in_parallel, in_processes
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio
from subspace_asr.enhancement.front_ends import ManyAtOnce, load_for_many
from subspace_asr.enhancement.settings import FrontEndSettings, OwnFrontEnd
from subspace_asr.scoring.quality import (
    MEASURES,
    Excerpt,
    Quality,
    Trial,
    clean_copy,
    example_copies,
    measured_copies,
    write_quality,
)
from subspace_asr.scoring.signal_measures import SIGNAL_MEASURES, Reference, advanced, delay_of
from subspace_asr.simulation.conditions import Copy, read_copies

_LONGEST_EXAMPLE = 4  # seconds
_NOTHING = np.empty(0, np.float32)


def quality(data: Path, settings: FrontEndSettings | None, rate: int, out: Path) -> None:
    """Write the measures, the selected dimension and the examples. Without `settings`, those of the input."""
    keys = {copy: key for key, copy in read_copies(data).items()}
    utterances = {utterance.label.id: utterance for utterance in read_data_dir(data)}
    labels = {key: utterance.label for key, utterance in utterances.items()}
    measured, examples = measured_copies(keys), example_copies(keys, labels)
    wanted = {keys[copy]: copy for copy in (*measured, *examples, *map(clean_copy, examples)) if copy in keys}
    audio = {wanted[label.id]: x for label, x in load_audio(map(utterances.__getitem__, wanted), rate)}
    measured = [copy for copy in measured if _comparable(audio[clean_copy(copy)], audio[copy])]

    # Clean speech comes last, so that a front end with a memory cannot use it on the noisy copies.
    order = sorted(dict.fromkeys([*measured, *examples]), key=lambda copy: copy.condition.snr == "clean")
    process, outputs = _processor(settings, rate), dict[Copy, tuple[np.ndarray, np.ndarray]]()
    for part in (list(own) for _, own in groupby(order, lambda copy: copy.condition.snr == "clean")):
        outputs |= dict(zip(part, process(audio[copy] for copy in part), strict=True))
    by_reference = defaultdict(list)
    for copy in measured:
        by_reference[clean_copy(copy)].append(copy)

    def measures(reference: Copy) -> dict[Copy, list[float | None]]:
        against, rows = Reference(audio[reference], rate), {}
        for copy in by_reference[reference]:
            samples, dimensions = outputs[copy]
            if isinstance(settings, OwnFrontEnd):  # ours have no delay
                samples = advanced(samples, delay_of(audio[reference], samples, rate))
            found = dict(zip(SIGNAL_MEASURES, against(samples), strict=True))
            rows[copy] = [found.get(name, float(dimensions.mean()) if len(dimensions) else None) for name in MEASURES]
        return rows

    def excerpt(copy: Copy) -> Excerpt:
        (samples, dimensions), most = outputs[copy], _LONGEST_EXAMPLE * rate
        clean = _NOTHING if settings else audio.get(clean_copy(copy), _NOTHING)
        return Excerpt(samples[:most], dimensions[: len(dimensions) * most // max(1, len(samples))], clean[:most])

    def trials(copies: list[Copy]) -> list[Trial]:
        return [Trial(keys[copy], *copy, labels[keys[copy]].words) for copy in copies]

    resized = sum(len(outputs[copy][0]) != len(audio[copy]) for copy in measured)
    found = ChainMap(*in_processes(measures, by_reference, len(by_reference)))
    values = [found[copy] for copy in measured]
    record = Quality(msgspec.to_builtins(settings), rate, trials(measured), trials(examples), resized, values)
    write_quality(out, record, list(map(excerpt, examples)))


def _comparable(clean: np.ndarray, noisy: np.ndarray) -> bool:
    """A premixed corpus need not keep its copies in step."""
    return len(clean) == len(noisy) and bool(clean.any())


def _processor(settings: FrontEndSettings | None, rate: int) -> ManyAtOnce:
    """For each signal, the output and the dimension that each frame selected, if any."""
    if settings is None:
        return lambda signals: ((samples, _NOTHING) for samples in signals)
    if isinstance(settings, OwnFrontEnd):
        many = load_for_many(settings, rate)
        return lambda signals: ((samples, _NOTHING) for samples in many(signals))
    from subspace_asr.enhancement.enhancer import Enhancer

    return partial(in_parallel, lambda samples: Enhancer(rate, settings).enhance_and_select(samples))
