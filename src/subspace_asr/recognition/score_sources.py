"""The ways to score a stream for the endpointer."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from subspace_asr.base.tape import Tape
from subspace_asr.neural.scoring import NetworkStream
from subspace_asr.recognition.feature_pipeline import FeaturePipeline
from subspace_asr.search.decoder import Decodable, Decoder
from subspace_asr.search.viterbi import BestPath

_WINDOW_SECONDS = 2.0  # enough to hold a word beside a pause, which tells the level and the noise
_DELTA_CONTEXT_FRAMES = 5


class ScoreSource(ABC):
    """The scores of a stream, indexed by frame from its start."""

    right_context: int  # frames that must arrive after a frame before it has scores

    def __init__(self, pipeline: FeaturePipeline) -> None:
        self._pipeline = pipeline
        self._scores = Tape()
        self.get_duration = pipeline.get_duration

    @abstractmethod
    def advance(self, rows: np.ndarray, final: bool) -> Iterator[int]:
        """Take more of the signal, and yield at intervals how many frames have scores."""

    @abstractmethod
    def get_scores(self, start: int, stop: int | None) -> np.ndarray:
        """Return (frames, states). Without `stop`, return the rest of a signal that has ended."""

    @abstractmethod
    def get_provisional_scores(self, frame: int) -> np.ndarray:
        """Return scores for the right context of `frame`, the last one requested. They depend on no later audio."""

    @abstractmethod
    def get_utterance(self, start: int, stop: int, known_paths: dict[Decoder, BestPath]) -> tuple[Decodable, float]:
        """Return an utterance and its start time in seconds. `known_paths` lead through the scores of `get_scores`."""

    @abstractmethod
    def discard_before(self, frame: int) -> None:
        """Release what precedes `frame`, which will not be requested again."""


class IncrementalScores(ScoreSource):
    """Scores log mel energies with a streaming network, each frame once."""

    def __init__(self, pipeline: FeaturePipeline) -> None:
        super().__init__(pipeline)
        assert pipeline.streaming_network
        self._network = NetworkStream(pipeline.streaming_network)
        self._feature_count = 0
        self.right_context = self._network.lag

    def advance(self, rows: np.ndarray, final: bool) -> Iterator[int]:
        self._feature_count += len(rows)
        for chunk in self._network.advance(rows, final):
            self._scores.append(chunk)
            yield self._count_ready_frames()

    def get_scores(self, start: int, stop: int | None) -> np.ndarray:
        return self._scores[start : self._scores.end if stop is None else stop]

    def get_provisional_scores(self, frame: int) -> np.ndarray:
        return self._network.guessed(frame)

    def get_utterance(self, start: int, stop: int, known_paths: dict[Decoder, BestPath]) -> tuple[Decodable, float]:
        decodable = Decodable.of_scores(self._pipeline.acoustic_model, self.get_scores(start, stop), known_paths)
        return decodable, self.get_duration(start)

    def discard_before(self, frame: int) -> None:
        self._scores.forget(frame)
        self._network.forget(frame)

    def _count_ready_frames(self) -> int:
        frame_count = self._feature_count // self._pipeline.acoustic_model.frame_shift
        return min(self._scores.end, frame_count - self.right_context)


class StoredScores(IncrementalScores):
    """Scores the log mel energies of a whole recording once, and replays them to any number of endpointers."""

    def __init__(self, pipeline: FeaturePipeline, features: np.ndarray) -> None:
        super().__init__(pipeline)
        list(super().advance(features, final=True))

    def advance(self, rows: np.ndarray, final: bool) -> Iterator[int]:
        yield self._count_ready_frames()

    def discard_before(self, frame: int) -> None:
        """Keep everything, for the next endpointer."""


class WindowedScores(ScoreSource):
    """Scores samples for a system that needs a whole utterance, as level normalisation, VTS and front ends do.

    It takes the last seconds for one. Their scores serve to find the endpoint, and the utterance is then scored again.
    """

    def __init__(self, pipeline: FeaturePipeline, *, normalise_gain: bool) -> None:
        super().__init__(pipeline)
        acoustic_model = pipeline.acoustic_model
        rate = pipeline.model.rate
        self._normalise_gain = normalise_gain
        self._samples = Tape()
        self._samples_per_frame = acoustic_model.frame_shift * pipeline.mfcc.hop
        self._window_length = round(pipeline.model.system.features.window * rate)
        self._frames_per_window = round(_WINDOW_SECONDS * rate / self._samples_per_frame)
        self.right_context = _DELTA_CONTEXT_FRAMES
        if math.isfinite(acoustic_model.look_ahead):
            self.right_context = int(acoustic_model.look_ahead) // acoustic_model.frame_shift

    def advance(self, rows: np.ndarray, final: bool) -> Iterator[int]:
        self._samples.append(rows)
        yield (self._samples.end - self._window_length) // self._samples_per_frame - self.right_context

    def get_scores(self, start: int, stop: int | None) -> np.ndarray:
        if stop is None:
            stop = self._samples.end // self._samples_per_frame + 1
        scored_count = self._scores.end
        if stop > scored_count:
            first = max(0, min(scored_count, stop - self._frames_per_window))
            samples = self._get_samples(first, stop)
            decodable, _ = self._pipeline.prepare_utterance(samples, normalise_gain=self._normalise_gain)
            chunks = list(decodable.chunks())
            scores = np.concatenate(chunks) if chunks else np.empty((0, 0), np.float32)
            if len(new_scores := scores[scored_count - first : stop - first]):
                self._scores.append(new_scores)
            self._provisional_scores = scores[stop - first :][: self.right_context]
        return self._scores[start:stop]

    def get_provisional_scores(self, frame: int) -> np.ndarray:
        return self._provisional_scores

    def get_utterance(self, start: int, stop: int, known_paths: dict[Decoder, BestPath]) -> tuple[Decodable, float]:
        samples = self._get_samples(start, stop)
        decodable, offset = self._pipeline.prepare_utterance(samples, normalise_gain=self._normalise_gain, pad=True)
        return decodable, offset + self.get_duration(start)

    def discard_before(self, frame: int) -> None:
        self._scores.forget(frame)
        self._samples.forget((frame - self._frames_per_window) * self._samples_per_frame)

    def _get_samples(self, start: int, stop: int) -> np.ndarray:
        """Return the samples of the frames from `start` up to `stop`, and of their right context."""
        stop_sample = (stop + self.right_context) * self._samples_per_frame + self._window_length
        return self._samples[start * self._samples_per_frame : stop_sample]
