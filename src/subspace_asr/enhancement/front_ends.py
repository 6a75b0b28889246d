"""Any front end as a function: an enhancer, or a user's function or command, which gets only the noisy samples."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from subspace_asr.audio.reading import read_mono
from subspace_asr.audio.samples import pcm_gain, to_mono
from subspace_asr.audio.writing import write_audio
from subspace_asr.base.errors import InputError
from subspace_asr.base.own_code import load_function
from subspace_asr.base.parallel import batched, in_parallel
from subspace_asr.base.process import make_safe_for_other_code
from subspace_asr.base.seeding import random_for
from subspace_asr.enhancement.settings import CommandSettings, FrontEndSettings, FunctionSettings, OwnFrontEnd

FrontEnd = Callable[[np.ndarray], np.ndarray]
ManyAtOnce = Callable[[Iterable[np.ndarray]], Iterator[Any]]  # a result for each signal, in order
_LAST_LINES = 10  # of a failed command's messages
_SHUFFLED_SAMPLES = 30_000_000  # an hour at 8 kHz, in which few utterances meet their own copies in a batch


def load_front_end(settings: FrontEndSettings, rate: int) -> FrontEnd:
    """A function from mono samples at `rate` Hz to the same, for any thread. A user's own may change the length."""
    if not isinstance(settings, OwnFrontEnd):
        from subspace_asr.enhancement.enhancer import enhance

        return partial(enhance, rate=rate, method=settings)
    if settings.takes_batches:
        many = load_for_many(settings, rate)
        return lambda samples: list(many([samples])).pop()
    if isinstance(settings, CommandSettings):
        make_safe_for_other_code()
        return partial(_through_files, settings, rate)
    function = load_function(title := f"The front end {settings.function}", settings.function, settings.options)
    return lambda samples: _checked(function(samples.astype(np.float32), rate), title, rate)


def load_for_many(settings: FrontEndSettings, rate: int) -> ManyAtOnce:
    """The same for many signals. A command that takes folders starts once for all of them."""
    if not (isinstance(settings, OwnFrontEnd) and settings.takes_batches):
        return partial(in_parallel, load_front_end(settings, rate))
    if isinstance(settings, CommandSettings):
        return partial(_through_folders, settings, rate)
    assert isinstance(settings, FunctionSettings)
    function = load_function(title := f"The front end {settings.function}", settings.function, settings.options)
    return lambda signals: (
        _checked(each, title, rate) for each in in_batches(function, settings.batch, title, rate, signals)
    )


def in_batches(
    function: Callable[[Any, int], Any], size: int, title: str, rate: int, signals: Iterable[np.ndarray]
) -> Iterator[Any]:
    """A user's function of lists. They are shuffled, since a set's order would tell each signal's condition."""
    for number, window in enumerate(batched(signals, len, _SHUFFLED_SAMPLES)):
        order, results = random_for(0, "batches", number).permutation(len(window)).tolist(), dict[int, Any]()
        for places in (order[start : start + size] for start in range(0, len(order), size)):
            found = function([window[place].astype(np.float32) for place in places], rate)
            if not isinstance(found, list | tuple | np.ndarray) or len(found) != len(places):
                raise InputError(f"{title} got a list of {len(places)} signals. Return a list with a result for each.")
            results.update(zip(places, found, strict=True))
        yield from (results.pop(place) for place in range(len(window)))


def command_words(command: str) -> list[str]:
    """A command line, split as a shell would split it. No shell runs it."""
    try:
        return shlex.split(command)
    except ValueError as error:
        raise InputError(f"The front end `{command}` cannot be read: {error}. Check its quotes.") from None


def _checked(result: object, title: str, rate: int) -> np.ndarray:
    is_numbers = isinstance(result, list) and all(np.ndim(each) == 0 for each in result)
    result = np.array(result) if is_numbers else result.squeeze() if isinstance(result, np.ndarray) else result
    if not isinstance(result, np.ndarray) or result.ndim != 1 or result.dtype.kind not in "fi":
        found = f"{result.dtype} of shape {result.shape}" if isinstance(result, np.ndarray) else type(result).__name__
        raise InputError(f"{title} returned {found}. Return only the samples, as real numbers of (n,).")
    if not np.isfinite(result).all():
        raise InputError(f"{title} returned NaN or infinity. Look for a division by zero in silence.")
    return to_mono(result, rate, rate)


def _through_files(settings: CommandSettings, rate: int, samples: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryDirectory(prefix="subspace-asr-") as folder:
        source, target = Path(folder, "input.wav"), Path(folder, "output.wav")
        gain = _write_input(source, samples, rate)
        _run(settings.command, {"rate": rate, "input": source, "output": target}, {target: "{output}"})
        return _read_output(settings.command, target, rate, gain)


def _through_folders(settings: CommandSettings, rate: int, signals: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The files have random names and one date, so that nothing tells their order."""
    with tempfile.TemporaryDirectory(prefix="subspace-asr-") as folder:
        source, target, gains = Path(folder, "input"), Path(folder, "output"), dict[str, float]()
        target.mkdir()
        for number, samples in enumerate(signals):
            name = f"{random_for(0, 'file', number).bytes(10).hex()}.wav"
            gains[name] = _write_input(source / name, samples, rate)
            os.utime(source / name, (1e9, 1e9))
        if gains:
            wanted = {target / name: f"file of the same name in {{output_folder}} for {name}" for name in gains}
            _run(settings.command, {"rate": rate, "input_folder": source, "output_folder": target}, wanted)
        yield from (_read_output(settings.command, target / name, rate, gain) for name, gain in gains.items())


def _write_input(path: Path, samples: np.ndarray, rate: int) -> float:
    """As 16-bit WAV, which every program reads. It returns the gain that this needed."""
    gain = pcm_gain(np.abs(samples).max(initial=0))
    write_audio(path, gain * samples, rate, "PCM_16")
    return gain


def _run(command: str, values: dict[str, object], outputs: dict[Path, str]) -> None:
    """`outputs` are the files that it must write, each with its name for a message."""
    words = command_words(command)
    for name, value in values.items():
        words = [word.replace(f"{{{name}}}", str(value)) for word in words]
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    except OSError as error:
        raise InputError(f"The front end `{command}` cannot start: {error.strerror}. Check the program.") from None
    if (missing := next((name for path, name in outputs.items() if not path.exists()), None)) or done.returncode:
        fault = f"ended with the code {done.returncode}" if done.returncode else f"wrote no {missing}"
        said = done.stdout.decode(errors="replace").splitlines()[-_LAST_LINES:]
        raise InputError("\n".join([f"The front end `{command}` {fault}. Correct it, and run again.", *said]))


def _read_output(command: str, path: Path, rate: int, gain: float) -> np.ndarray:
    try:
        return read_mono(path, rate) / np.float32(gain)
    except InputError as error:
        raise InputError(f"The front end `{command}` wrote bad audio. {error}") from None
