"""`subspace-asr train` on a few clips a word, with its default system and with `robust`."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from benchmarks.bench import Bench
from benchmarks.tables import section
from subspace_asr.audio.samples import USUAL_READING
from subspace_asr.base.errors import Faults
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_by_speaker
from subspace_asr.data.utterances import Label, by_speaker
from subspace_asr.data.validation import AudioCheck
from subspace_asr.recognition.extras import Extras
from subspace_asr.recognition.resolver import resolve_system
from subspace_asr.recognition.training import train_own_model
from subspace_asr.report.document import Table
from subspace_asr.scoring.alignment import Errors, count_errors, summed
from subspace_asr.simulation.noises import GENERATED_NOISES, generate_noise, noises_of_sets
from subspace_asr.simulation.splicing import plan_strings
from subspace_asr.simulation.transforms import Noise, Signal, add_noise

RATE, FIRST_TRAINING_TAKE = 8000, 10
Audio = Sequence[tuple[Label, np.ndarray]]


def trials(clips: Audio, noises: Sequence[Noise]) -> dict[str, Audio]:
    """One speaker's clips as they are, as strings, and as strings in recorded noise."""
    strings = [(label, spliced()) for label, spliced in plan_strings(clips, "dev", RATE, 0)]
    random = np.random.default_rng(0)
    noisy = [
        (label, add_noise(noises[n % len(noises)], 10)(Signal(samples, RATE), random).samples)
        for n, (label, samples) in enumerate(strings)
    ]
    return {"Trimmed words": clips, "Strings": strings, "Strings at 10 dB": noisy}


def tables(bench: Bench) -> Iterator[str]:
    if bench.run.name != "fsdd":
        yield "Training on a few clips is skipped: it needs a run of fsdd."
        return
    logging.getLogger("subspace_asr").setLevel(logging.ERROR)  # it would ask for more recordings
    recorded = list(noises_of_sets(bench.data / "noise", "A", RATE, "dev").values())
    generated = {name: generate_noise(name, RATE, 0) for name in GENERATED_NOISES}
    train, dev = (read_data_dir(bench.data / "corpus" / split) for split in ("train", "dev"))
    tests, rows = [trials(clips, recorded) for clips in load_by_speaker(dev, RATE)], []
    for (takes, alone), name in product([(3, True), (10, True), (15, False)], ["adapted", "robust"]):
        errors: dict[str, list[Errors]] = defaultdict(list)
        chosen = [u for u in train if int(u.label.id.rpartition("-")[2]) < FIRST_TRAINING_TAKE + takes]
        with Faults() as faults:
            chosen = AudioCheck(USUAL_READING)(chosen, faults)
        groups = zip(by_speaker(chosen), ([each] for each in tests), strict=True) if alone else [(chosen, tests)]
        for few, own in groups:
            system = resolve_system(name, training="multi", utterances=few)
            model = train_own_model(few, system, Extras(generated), RATE, 0)
            for kind, audio in (pair for sets in own for pair in sets.items()):
                errors[kind] += [count_errors(label.words, model.transcribe(x, RATE).split()) for label, x in audio]
        title = f"{takes}, a model for {'each speaker' if alone else 'all'}"
        rows.append([title, name, *(f"{summed(counts).accuracy:.1f}" for counts in errors.values())])
    counted = "Word accuracy in percent on the dev takes, with rejection."
    yield section("A few clips", counted, Table(["Clips a word and speaker", "System", *tests[0]], rows))
