"""Signals and helpers that several test files use."""

import csv
import itertools
import os
import re
import resource
import runpy
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np

from subspace_asr.audio.activity import word_bounds
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio
from subspace_asr.hmm.likelihoods import GmmScorer, likelihoods, moments
from subspace_asr.scoring.alignment import count_errors, summed
from subspace_asr.scoring.tallies import Layout
from subspace_asr.search.decoder import Decodable, Decoder
from subspace_asr.search.grammar import word_loop
from subspace_asr.simulation.splicing import plan_strings

ROOT = Path(__file__).parent.parent
DEMO_CORPUS = ROOT / "recipes" / "demo" / "corpus"
RATE = 8000


@cache
def demo_clips(split):
    """(label, samples) of each single word of the demo corpus."""
    return list(load_audio(read_data_dir(DEMO_CORPUS / split), RATE))


def splice_speaker(*arguments, **options):
    """(label, samples) of each string of one speaker."""
    return [(label, spliced()) for label, spliced in plan_strings(*arguments, **options)]


@cache
def demo_strings(split):
    """(label, samples) of each spliced string of the demo corpus."""
    speakers = itertools.groupby(demo_clips(split), lambda clip: clip[0].speaker)
    return [string for _, clips in speakers for string in splice_speaker(list(clips), split, RATE, 0)]


def speech():
    """A few seconds of spoken digits."""
    return max(demo_strings("dev"), key=lambda string: len(string[1]))[1]


def with_noise(samples, snr, seed=0):
    """`samples` in white noise, at `snr` dB against their mean power."""
    return samples + np.random.default_rng(seed).normal(0, samples.std() * 10 ** (-snr / 20), len(samples))


def snr_of(estimate, clean):
    return 10 * np.log10(np.sum(clean**2) / (np.sum((estimate - clean) ** 2, dtype=float) + 1e-30))


def word_accuracy(recognizer, utterances, rate=RATE):
    return summed(count_errors(label.words, recognizer.transcribe(x, rate).split()) for label, x in utterances).accuracy


def local_script(name):
    """The globals of a script in local/."""
    return runpy.run_path(str(ROOT / "local" / f"{name}.py"))


def run_command(*arguments, cores=2):
    return [sys.executable, "-P", "-m", "subspace_asr", "run", "--cores", str(cores), *map(str, arguments)]


def snakemake(folder, *arguments, cores=2, **environment):
    """Run the workflow in `folder`."""
    command, environment = run_command(*arguments, cores=cores), {**os.environ, **environment}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


def planned_jobs(folder, *arguments, **environment):
    """The rule and the wildcards of each job that a run would start, such as "train_hmms clean baseline"."""
    result = snakemake(folder, "--dry-run", *arguments, **environment)
    assert result.returncode == 0, result.stderr
    jobs = re.findall(r"^ *(?:local)?rule (\w+):\n((?: +\w+: .*\n)*)", result.stdout, re.MULTILINE)
    wildcards = (re.findall(r"=([^,\s]+)", "".join(re.findall(r"wildcards: .*", text))) for _, text in jobs)
    return {" ".join([rule, *values]) for (rule, _), values in zip(jobs, wildcards, strict=True)}


def rules_in(jobs):
    return {job.split()[0] for job in jobs}


def planned_rules(folder, *arguments, **environment):
    return rules_in(planned_jobs(folder, *arguments, **environment))


def read_tsv(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def words_in(features, models, penalty=60):
    """The words that a loop over `models` finds."""
    decoder = Decoder(models.topology, models.lexicon, word_loop(models.lexicon, penalty))
    return tuple(word for word, _, _ in decoder.decode(Decodable(GmmScorer(models.mixtures), features)).words)


def log_likelihoods(mixtures, features):
    return likelihoods(mixtures.coefficients, mixtures.starts, moments(features)).log


def tally_of(labels, hypotheses, copies):
    layout = Layout.of(list(copies.values()), [labels[key].speaker for key in copies])
    return layout.tally([labels[key].words for key in copies], [hypotheses.get(key, ()) for key in copies])


def with_pauses(*parts, noise=1e-4):
    """A signal from digits, which one of the demo's voices says, and from pauses in seconds."""
    clips = {
        label.words[0]: x[word_bounds(x, RATE)] for label, x in demo_clips("test") if label.speaker.startswith("rms")
    }
    signal = np.concatenate([clips[part] if isinstance(part, str) else np.zeros(round(part * RATE)) for part in parts])
    return (signal + np.random.default_rng(0).normal(0, noise, len(signal))).astype(np.float32)


def with_stand_in_microphone(audio):
    """The environment of a command that hears the file `audio` through its microphone."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT / "tests" / "stand_in"), "STAND_IN_AUDIO": str(audio)}


@contextmanager
def full_disk(size):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
