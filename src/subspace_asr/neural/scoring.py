"""A network as an acoustic model, for a whole utterance or a stream."""

from collections.abc import Iterator

import numpy as np

from subspace_asr.base.parallel import in_parallel
from subspace_asr.base.tape import Tape
from subspace_asr.neural.model import NeuralHmm
from subspace_asr.neural.network import for_decoding, forward_in_pieces, reach
from subspace_asr.neural.normalisation import LEAD_IN, LEAD_OUT, InputStream
from subspace_asr.neural.settings import NetworkSettings
from subspace_asr.search.topology import SILENCE_STATES

_CHUNK_FRAMES = 1024  # of scores, for one thread at a time
_PAST_FOR_A_GUESS = 10  # frames of scores; a guess only has to show whether speech begins


class NetworkScorer:
    """An `AcousticModel`. Its scores are log-posteriors less log-priors, apart from a constant for each frame."""

    scale = 0.6

    def __init__(self, models: NeuralHmm, settings: NetworkSettings) -> None:
        self._weights, self.settings, self.frame_shift = for_decoding(models.weights), settings, settings.stride
        self.look_ahead: float = (reach(settings)[1] + 1) * settings.stride - 1
        self._outputs = np.maximum(np.arange(models.topology.states[-1].stop) - SILENCE_STATES + 1, 0)

    def scores(self, features: np.ndarray) -> Iterator[np.ndarray]:
        return NetworkStream(self).advance(features, final=True)

    def of_inputs(self, inputs: np.ndarray, past: dict[str, np.ndarray], final: bool) -> np.ndarray:
        """(frames, states), as in `forward`."""
        return forward_in_pieces(self._weights, inputs, past, final).take(self._outputs, axis=1)


class NetworkStream:
    """The scores of one signal. Each comes once the `lag` frames after it have been heard."""

    def __init__(self, scorer: NetworkScorer) -> None:
        settings, self._scorer = scorer.settings, scorer
        self._before, self.lag = reach(settings)
        self._lead_in, self._lead_out = LEAD_IN * settings.quiet_ends, LEAD_OUT * settings.quiet_ends
        self._normaliser, self._inputs = InputStream(settings.stride, settings.quiet_ends), Tape()
        self._past: dict[str, np.ndarray] = {}

    def advance(self, log_mel: np.ndarray, final: bool) -> Iterator[np.ndarray]:
        """Take the next (frames, bands), and give the new scores in chunks. Many frames use all cores."""
        inputs, fed = self._inputs, self._inputs.end
        inputs.append(self._normaliser.advance(log_mel, final))
        past, end = self._past, inputs.end

        def chunk_from(start: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
            """The first chunk goes on from the layers' past. Each later one builds that up from earlier inputs."""
            own, first = (past, start) if start == fed else ({}, start - self._before - self.lag)
            stop = start + _CHUNK_FRAMES
            scores = self._scorer.of_inputs(inputs[first:stop], own, final and stop >= end)
            number = max(0, start - self.lag) if start == fed else first  # of the first row of `scores`
            wanted = max(start - self.lag, self._lead_in), end - self._lead_out * final
            return own, scores[wanted[0] - number : max(0, wanted[1] - number)]

        starts = range(fed, end + (final and end == fed), _CHUNK_FRAMES)
        # All chunks come before the search goes on, since its Python would keep the threads waiting for the GIL.
        for latest, scores in list(in_parallel(chunk_from, starts)) if starts[1:] else map(chunk_from, starts):
            self._past = latest
            if len(scores):
                yield scores

    def guessed(self, frame: int) -> np.ndarray:
        """Rough scores for the `lag` frames from `frame` on, as if the signal ended after those."""
        inputs = self._inputs[max(0, self._lead_in + frame - _PAST_FOR_A_GUESS) : self._lead_in + frame + self.lag]
        return self._scorer.of_inputs(inputs, {}, True)[-self.lag :]

    def forget(self, frame: int) -> None:
        """No guess will be asked for before `frame`."""
        self._inputs.forget(frame - max(_PAST_FOR_A_GUESS, self._before + self.lag))
