"""The peer: whole-word GMM-HMMs of the baseline's size, made with Kaldi's programs alone.

Each word is one phone of 16 states, and phone 1 is silence. Training is Viterbi training from equal alignments, as in
Kaldi's monophone recipe. The methods that end in `_job` give a command and do not run it, so that it can be timed.
"""

import math
import shlex
from functools import cache, cached_property
from pathlib import Path

from benchmarks.bench import AudioSet, Bench, parsed
from benchmarks.measuring import run_command

_WORD_STATES, _SILENCE_STATES, _DIMENSIONS = 16, 3, 39
_GAUSSIANS_BY_PASS = [1] * 5 + [2] * 4 + [3] * 7
_PENALTIES = 0, 1, 2, 4, 7, 11, 16  # a word's cost in the graph, beside likelihoods scaled by 0.1
BEAM, WIDE_BEAM = 20, 30  # in noise, the default of 16 loses a point of accuracy
_UNSCALED = "--transition-scale=1 --self-loop-scale=1"
_EITHER_WAY = 0.693  # the cost of a choice between two


class Kaldi:
    """One system, with or without normalising each utterance's mean and variance (CMVN)."""

    def __init__(self, bench: Bench, cmvn: bool, train: AudioSet) -> None:
        self.name = "Kaldi with CMVN" if cmvn else "Kaldi"
        self._bench, self._cmvn, self._train = bench, cmvn, train
        self._folder = bench.scratch / f"{self.name}, {train.folder.name}"
        self._words = sorted({word for label in train.labels for word in label.words})
        self._folder.mkdir()

    def features_job(self, audio: AudioSet, dither: int = 0) -> list[str]:
        """MFCC and deltas. Dither, which is Kaldi's default, takes long, and we have none."""
        scp, out = shlex.quote(f"scp:{audio.folder}/wav.scp"), f"ark:{audio.folder.name}.ark"
        mfcc = f"compute-mfcc-feats --sample-frequency={self._bench.rate} --low-freq=64 --dither={dither}"
        if not self._cmvn:
            return self._script(f"{mfcc} {scp} ark:- | add-deltas ark:- {out}")
        return self._script(
            f"{mfcc} --use-energy=false {scp} ark:statics",
            "compute-cmvn-stats ark:statics ark:cmvn",
            f"apply-cmvn --norm-vars=true ark:cmvn ark:statics ark:- | add-deltas ark:- {out}",
        )

    def training_job(self) -> list[str]:
        """From features and transcripts to the file `model`."""
        features, states = self._features(self._train), _SILENCE_STATES + _WORD_STATES * len(self._words)
        self._write_language()
        align = f"gmm-align-compiled {_UNSCALED} --acoustic-scale=0.1 --beam={BEAM} --retry-beam={4 * BEAM}"
        lines = [
            f"gmm-init-mono --train-feats={features} topology {_DIMENSIONS} model tree",
            "compile-train-graphs tree model lexicon.fst ark:transcripts ark:graphs",
        ]
        for number, gaussians in enumerate(_GAUSSIANS_BY_PASS):
            lines += [
                f"{f'{align} model' if number else 'align-equal-compiled'} ark:graphs {features} ark:alignments",
                f"gmm-acc-stats-ali model {features} ark:alignments sums",
                f"gmm-est --min-gaussian-occupancy=3 --power=0.25 --mix-up={gaussians * states} model sums model",
            ]
        return self._script(*lines)

    def decoding_job(self, audio: AudioSet, penalty: float | None = None, beam: int = BEAM) -> list[str]:
        """Prints the numbers of the words. The model and the graph are made first, untimed."""
        graph, features = self._graph(self.penalty if penalty is None else penalty), self._features(audio)
        return self._script(f"gmm-decode-faster --acoustic-scale=0.1 --beam={beam} model {graph} {features} ark,t:-")

    def whole_job(self, test: AudioSet, dither: int) -> list[str]:
        """From the files of both sets to the output of `decoding_job`, with all words equally likely."""
        features = [self.features_job(audio, dither) for audio in (self._train, test)]
        jobs = *features, self.training_job(), self.decoding_job(test, math.log(len(self._words)))
        return self._script(*(job[-1] for job in jobs))

    def words_in(self, output: str) -> dict[str, list[str]]:
        """The hypotheses in the output of `decoding_job`."""
        return {key: [self._words[int(number) - 1] for number in numbers] for key, numbers in parsed(output).items()}

    def transcribe(self, audio: AudioSet, penalty: float | None = None, beam: int = BEAM) -> dict[str, list[str]]:
        """The hypotheses for a set."""
        return self.words_in(run_command(self.decoding_job(audio, penalty, beam)).result)

    @cached_property
    def penalty(self) -> float:
        """The best on dev, from 0 to 20 dB."""
        dev = self._bench.dev
        return max(_PENALTIES, key=lambda penalty: dev.headline(self.transcribe(dev, penalty))[1])

    @cached_property
    def verdict(self) -> str:
        """Its accuracy on the whole test set, with the beam that is timed."""
        return self._bench.whole_test.verdict(self.transcribe(self._bench.whole_test))

    def _features(self, audio: AudioSet) -> str:
        if not (self._folder / f"{audio.folder.name}.ark").exists():
            run_command(self.features_job(audio))
        return f"ark:{audio.folder.name}.ark"

    def _graph(self, penalty: float) -> str:
        """A loop of one word or more."""
        if not (self._folder / "model").exists():
            run_command(self.training_job())
        arcs = [f"{state} 1 {word} {word} {penalty}" for state in (0, 1) for word in range(1, len(self._words) + 1)]
        self._write_fst("grammar.fst", [*arcs, "1"], "ilabel")
        run_command(self._script(f"compile-graph {_UNSCALED} tree model lexicon.fst grammar.fst {penalty}.fst"))
        return f"{penalty}.fst"

    def _write_language(self) -> None:
        """Word w is phone w + 1. Silence may come at the start and after each word."""
        numbers = {word: number for number, word in enumerate(self._words, 1)}
        entries = _topology([1], _SILENCE_STATES), _topology([w + 1 for w in numbers.values()], _WORD_STATES)
        _write(self._folder / "topology", ["<Topology>", *entries, "</Topology>"])
        labels = sorted(self._train.labels, key=lambda label: label.id)
        lines = [" ".join([label.id, *(str(numbers[word]) for word in label.words)]) for label in labels]
        _write(self._folder / "transcripts", lines)
        start, between, pause = range(3)
        arcs = [f"{start} {between} {phone} 0 {_EITHER_WAY}" for phone in (0, 1)] + [f"{pause} {between} 1 0"]
        arcs += [f"{between} {to} {w + 1} {w} {_EITHER_WAY}" for w in numbers.values() for to in (between, pause)]
        self._write_fst("lexicon.fst", [*arcs, str(between)], "olabel")

    def _write_fst(self, name: str, lines: list[str], sorted_by: str) -> None:
        _write(self._folder / "arcs", lines)
        run_command(self._script(f"fstcompile arcs | fstarcsort --sort_type={sorted_by} > {name}"))

    def _script(self, *lines: str) -> list[str]:
        return ["bash", "-eo", "pipefail", "-c", "\n".join([f"cd {shlex.quote(str(self._folder))}", *lines])]


@cache
def kaldi_system(bench: Bench, cmvn: bool) -> Kaldi:
    """The same system for all parts, so that it trains and tunes once."""
    return Kaldi(bench, cmvn, bench.train)


def _topology(phones: list[int], states: int) -> str:
    emitting = [
        f"<State> {s} <PdfClass> {s} <Transition> {s} 0.6 <Transition> {s + 1} 0.4 </State>" for s in range(states)
    ]
    head = f"<TopologyEntry> <ForPhones> {' '.join(map(str, phones))} </ForPhones>"
    return "\n".join([head, *emitting, f"<State> {states} </State> </TopologyEntry>"])


def _write(path: Path, lines: list[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
