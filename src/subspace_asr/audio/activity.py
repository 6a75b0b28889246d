"""Voice activity: every rule that tells speech from background by the levels of its frames.

The rules share their parts, but each has thresholds that were tuned for its own use.
"""

from collections.abc import Iterable
from functools import cache
from itertools import compress, pairwise

import numpy as np

from subspace_asr.audio.levels import frame_powers
from subspace_asr.audio.samples import frames_of
from subspace_asr.audio.voicing import SPEECH, Sound, analyse_sound

FRAME_SECONDS = 0.01
# Cutting a long recording
LONGEST_SEGMENT, _CUTS, _PAUSE_WINDOW = 12.0, (3.0, 9.0), 31  # seconds; those into a segment where it ends; frames
# Trimming a clip of one word
CLOSURE_SECONDS = 0.2  # the longest silence inside "six" or "eight"
PHRASE_PAUSE_SECONDS = 0.4  # a word such as "lights_on" may be a phrase
_ABOVE_FLOOR_DB, _NEVER_SPEECH_DB = 7.0, 45.0
_BACKGROUND_SECONDS = 0.25  # so long near the floor is background; less may be the weak part of a trimmed word
_ALWAYS_SPEECH_DB = 10.0, 25.0  # below the peak, with a background and without
_MARGIN_SECONDS = 0.02, 0.04  # before and after
_LOUDEST_GUESS = 1e-3  # of the word's power
_SAME_TALKER = 1e-2  # of the peak power; weaker speech beyond a pause is someone in the background
# Other sounds in such a clip: ratios of power, and gaps in frames
_ABOVE_FLOOR_FOR_SOUNDS, _WEAKEST_SOUND, _DISTURBING = 10.0, 1e-5, 0.03
_GAP_BETWEEN_SOUNDS, _LONGEST_CONSONANT_GAP = 5, 22
# A word's endpoints in noise, in frames
_FRAMES_AVERAGED, _LONGEST_CLOSURE, _LONGEST_PAUSE = 5, 10, 50
_BELOW_PEAK, _LEAST_WORD_SHARE = 1e-3, 0.05  # of the power; of the energy of a phrase's strongest word
_BAND_FRAMES, _QUIET_RATIO = 3, 1.3  # averaged for the floor of a band; how far above that is still noise
_SPEECH_THRESHOLD = 0.3  # of the way from an utterance's quiet frames to its loudest, in log energy
# An utterance's background. A loud edge may be a burst of noise: only above a wide range of dB is it taken for a word.
_EDGE_FRAMES, _LEAST_FRAMES_FOR_EDGES, _SHORT_FRAMES = 20, 100, 80
_QUIET_SHARE, _SHARE_WITH_ONE_EDGE, _FLOOR_SHARE = 0.3, 0.15, 0.05
_RANGE_FOR_ONE_WORD_EDGE, _WORD_BELOW_PEAK = 29.0, 9.0
_RANGE_WITHOUT_PAUSE, _EDGES_BELOW_PEAK, _PAUSE_ABOVE_FLOOR = 22.0, 13.0, 2.7
_DROP_WITHOUT_PAUSE, _DROP_IF_SHORT = 5.5, 3.6  # the quietest frames are then weak speech, above the noise


def quietest(levels: np.ndarray, share: float) -> np.ndarray:
    """(frames,): whether each is among the lowest `share` of `levels`."""
    return levels <= _ranked(levels, share)


def loud_stretch(log_energy: np.ndarray, least_frames: int) -> slice:
    """From the first loud frame to the last, and at least `least_frames`."""
    floor = _quantile(log_energy, 0.1)
    loud = np.flatnonzero(log_energy >= floor + _SPEECH_THRESHOLD * (log_energy.max() - floor))
    start = min(loud[0], len(log_energy) - least_frames)
    return slice(start, max(loud[-1] + 1, start + least_frames))


def cut_in_pauses(samples: np.ndarray, rate: int) -> list[slice]:
    """Segments of at most `LONGEST_SEGMENT` seconds, which meet in the quietest pauses."""
    frame, cuts = round(FRAME_SECONDS * rate), [0]
    first, last = (round(seconds / FRAME_SECONDS) for seconds in _CUTS)
    while len(samples) - cuts[-1] > LONGEST_SEGMENT * rate:
        start = cuts[-1] + first * frame
        emphasised = np.diff(samples[start : start + (last - first) * frame + 1])  # hears fricatives through rumble
        levels = np.convolve(np.sqrt(frame_powers(emphasised, frame)), np.hanning(_PAUSE_WINDOW + 2)[1:-1], "valid")
        cuts.append(start + (int(levels.argmin()) + _PAUSE_WINDOW // 2) * frame)
    return [slice(*bounds) for bounds in pairwise([*cuts, len(samples)])]


def endpoints(powers: np.ndarray, above_floor: float, *, phrase: bool) -> tuple[int, int]:
    """The first and the last frame of the strongest word, or chain of words, with `above_floor` times the floor."""
    reach = _FRAMES_AVERAGED // 2
    extended = powers.take(np.arange(-reach, len(powers) + reach), mode="clip")
    powers = frames_of(extended, _FRAMES_AVERAGED, 1).mean(axis=1)
    floor, peak = _floor(powers), powers.max()
    threshold = min(max(above_floor * floor, _BELOW_PEAK * peak), floor + (peak - floor) / 4)
    active, above = np.flatnonzero(powers >= threshold), powers - floor
    if phrase:
        energies = np.array([above[run].sum() for run in _runs(active, _LONGEST_CLOSURE)])
        words = compress(_runs(active, _LONGEST_CLOSURE), energies >= _LEAST_WORD_SHARE * energies.max())
        active = np.concatenate(list(words))
    return _strongest_run(active, above, _LONGEST_PAUSE if phrase else _LONGEST_CLOSURE)


def band_floors(bands: np.ndarray) -> np.ndarray:
    """(bands,): the mean power of the frames near each band's floor, from (frames, bands).

    Speech leaves each band at some time, though it may never leave all at once.
    """
    bands = bands[bands.any(axis=1)] if bands.any() else bands  # padding with zeros is not the noise
    averaged = min(_BAND_FRAMES, len(bands))
    steady = np.array([bands[at : at + len(bands) - averaged + 1] for at in range(averaged)], np.float64).mean(axis=0)
    quiet = steady <= _QUIET_RATIO * _floor(steady)
    return np.sum(steady * quiet, axis=0) / quiet.sum(axis=0)


def background_frames(levels: np.ndarray, ends: tuple[bool, bool]) -> tuple[np.ndarray, float]:
    """Which frames to take for noise, and the dB by which the noise is quieter than those. `levels` are in dB.

    They are the quietest, and those at the edges where `ends` says that the recording starts or stops.
    """
    floor, peak = _ranked(levels, _FLOOR_SHARE), _ranked(levels, 1 - _FLOOR_SHARE)
    edges = [(slice(_EDGE_FRAMES), ends[0]), (slice(-_EDGE_FRAMES, None), ends[1])]
    edges.sort(key=lambda edge: levels[edge[0]].sum())
    below_peak, frames = [peak - levels[edge].max() for edge, _ in edges], min(_EDGE_FRAMES, len(levels))
    bare = peak - floor > _RANGE_WITHOUT_PAUSE and max(below_peak) < _EDGES_BELOW_PEAK
    if bare and np.convolve(levels - floor, np.ones(frames), "valid").min() > frames * _PAUSE_ABOVE_FLOOR:
        return levels <= floor, _DROP_WITHOUT_PAUSE
    word_at_edge = peak - floor > _RANGE_FOR_ONE_WORD_EDGE and below_peak[1] < _WORD_BELOW_PEAK
    chosen = quietest(levels, _SHARE_WITH_ONE_EDGE if word_at_edge else _QUIET_SHARE)
    if len(levels) > _LEAST_FRAMES_FOR_EDGES:
        for edge, is_end in edges[:1] if word_at_edge else edges:
            chosen[edge] |= is_end
    return chosen, _DROP_IF_SHORT if len(levels) < _SHORT_FRAMES else 0.0


def without_other_sounds(samples: np.ndarray, rate: int) -> slice:
    """A clip without the loud beeps, clicks and knocks before and after its speech.

    A sound that is no tone and lies near the speech may be a consonant, and stays.
    """
    frame, whole = round(FRAME_SECONDS * rate), slice(0, len(samples))
    power = frame_powers(samples, frame)
    if not power.any():
        return whole
    threshold = max(_ABOVE_FLOOR_FOR_SOUNDS * _quantile(power, 0.2), _WEAKEST_SOUND * power.max())
    if len(sounds := _runs(np.flatnonzero(power > threshold), _GAP_BETWEEN_SOUNDS)) < 2:
        return whole

    @cache
    def kind(number: int) -> Sound:
        return analyse_sound(samples[sounds[number][0] * frame : (sounds[number][-1] + 1) * frame], rate)

    # Analysis is slow, so it stops as soon as the other sounds cannot change the result.
    peaks, numbers, most = [power[run].max() for run in sounds], range(len(sounds)), 0.0
    by_level = sorted(numbers, key=lambda number: -peaks[number])
    for number in by_level:
        if (most := max(most, kind(number).voicing)) >= 8 * SPEECH:
            break
    if most < SPEECH / 5:
        return whole
    least = max(min(SPEECH, most), min(2 * SPEECH, most / 4))  # beside a clear word, a doubtful sound is none

    def first_spoken(order: Iterable[int]) -> int:
        return next(number for number in order if kind(number).voicing >= least)

    loud = _DISTURBING * peaks[first_spoken(by_level)]

    def boundary(inner: int, step: int) -> int | None:
        """A frame between the speech and the first disturbing sound on one side of it."""
        for number in range(inner + step, len(sounds) if step > 0 else -1, step):
            end, start = sounds[min(inner, number)][-1], sounds[max(inner, number)][0]
            if not kind(number).is_tone and start - end <= _LONGEST_CONSONANT_GAP:
                inner = number
            elif peaks[number] > loud:
                return int(end + start + 1) // 2 * frame
        return None

    disturbing = [number for number in numbers if peaks[number] > loud]
    first, last = (first_spoken(order) for order in (numbers[disturbing[0] :], numbers[disturbing[-1] :: -1]))
    return slice(boundary(first, -1) or 0, boundary(last, 1) or len(samples))


def word_bounds(samples: np.ndarray, rate: int, longest_pause: float = CLOSURE_SECONDS) -> slice:
    """The strongest stretch that stands out from the clip's floor, with gaps of up to `longest_pause` seconds.

    If that allows for more than one word has, the clip may be a phrase, and any other speech in it stays too.
    The first difference is searched beside the signal itself, since weak fricatives show only at high frequencies.
    """
    frame, within = round(FRAME_SECONDS * rate), without_other_sounds(samples, rate)
    signal = samples[within].astype(np.float64)
    if not (frames := frames_of(signal, frame)).any():
        return within
    power, emphasised = frame_powers(signal, frame), frame_powers(np.diff(signal), frame - 1, frame)
    active = np.flatnonzero(_stands_out(power) | _stands_out(emphasised))
    runs = _runs(active, round(longest_pause / FRAME_SECONDS, 6))
    strongest = max(runs, key=lambda run: power[run].sum())

    def is_more_speech(run: np.ndarray) -> bool:
        is_near = longest_pause > CLOSURE_SECONDS and power[run].max() > _SAME_TALKER * power.max()
        return bool(is_near and analyse_sound(frames[run[0] : run[-1] + 1].ravel(), rate).voicing > SPEECH)

    runs = [run for run in runs if run is strongest or is_more_speech(run)]
    before, after = (round(margin * rate) for margin in _MARGIN_SECONDS)
    start, stop = within.start + runs[0][0] * frame - before, within.start + (runs[-1][-1] + 1) * frame + after
    return slice(max(within.start, start), min(within.stop, stop))


def background_spectrum(samples: np.ndarray, word: slice, rate: int) -> np.ndarray:
    """The periodogram of the frames near the floor around the word, (bins,), scaled so that its mean is their power.

    A tightly trimmed clip has no such frames. Its weakest ones stand in for them, kept well below the word.
    """
    length, signal = 2 * round(FRAME_SECONDS * rate), samples.astype(np.float64)
    around = np.concatenate([frames_of(signal[: word.start], length), frames_of(signal[word.stop :], length)])
    trimmed = len(around) < 5
    frames = frames_of(signal, length) if trimmed else around
    if not (heard := (power := frame_powers(frames.ravel(), length)) > 0).any():
        return np.zeros(length // 2 + 1)
    quiet = frames[heard & (power <= _quantile(power[heard], 0.1) * (1 if trimmed else 10 ** (_ABOVE_FLOOR_DB / 10)))]
    spectrum = np.mean(abs(np.fft.rfft(_unit_hann(length) * (quiet - quiet.mean(axis=1, keepdims=True)))) ** 2, axis=0)
    loudest = _LOUDEST_GUESS * frame_powers(spoken := signal[word], len(spoken) or 1).sum() if trimmed else np.inf
    return spectrum * min(1, loudest / (spectrum.mean() or 1))


@cache
def _unit_hann(length: int) -> np.ndarray:
    return np.hanning(length) / np.linalg.norm(np.hanning(length))


def _stands_out(power: np.ndarray) -> np.ndarray:
    smooth = np.convolve(power, [1 / 3] * 3)[1:-1]  # a hum makes single frames flutter
    threshold = (_quantile(smooth[smooth > 0], 0.1) if smooth.any() else 0.0) * 10 ** (_ABOVE_FLOOR_DB / 10)
    tight = np.count_nonzero(smooth < threshold) * FRAME_SECONDS < _BACKGROUND_SECONDS
    lowest, highest = (
        smooth.max() * 10 ** (-below / 10) for below in (_NEVER_SPEECH_DB, _ALWAYS_SPEECH_DB[int(tight)])
    )
    return smooth >= min(max(threshold, lowest), highest)


def _quantile(levels: np.ndarray, share: float) -> float:
    """NumPy's own takes ten times as long on the few frames of a clip."""
    ordered, (below, part) = np.sort(levels), divmod(share * (len(levels) - 1), 1)
    low, high = ordered[int(below)], ordered[int(below) + (part > 0)]
    return low + part * (high - low)


def _ranked(levels: np.ndarray, share: float) -> float:
    """The level at that quantile, or the next below it."""
    return np.sort(levels)[int(share * (len(levels) - 1))]


def _floor(powers: np.ndarray) -> np.ndarray:
    return np.sort(powers, axis=0)[len(powers) // 10]


def _runs(active: np.ndarray, longest_gap: float) -> list[np.ndarray]:
    """The rising frame numbers `active`, split where they lie more than `longest_gap` apart."""
    starts = (np.flatnonzero(active[1:] - active[:-1] > longest_gap) + 1).tolist()
    return [active[start:stop] for start, stop in pairwise([0, *starts, len(active)])]


def _strongest_run(active: np.ndarray, powers: np.ndarray, longest_gap: float) -> tuple[int, int]:
    run = max(_runs(active, longest_gap), key=lambda run: powers[run].sum())
    return run[0], run[-1]
