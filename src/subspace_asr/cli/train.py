"""Train a recogniser on your own recordings.

A few clips of each word, in any language, are enough. The default system starts from the model english, which already
knows noise, rooms and other speech. The model reads single words and strings alike, and ignores the rest.
If DATA names splits, only its training split is used.

examples:
  subspace-asr train words/ model.npz
  subspace-asr train words/ model.npz --background kitchen/
  subspace-asr train sentences.csv model.npz --system phones --lexicon extra.dict
  subspace-asr train recordings.csv model.npz --noise workshop/ --rate 16000 --set hmm.states=10
"""

import argparse
from functools import partial
from pathlib import Path

from subspace_asr.base.errors import InputError
from subspace_asr.cli.common import add_data_argument, add_overwrite_option, check_output, reading_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_argument(parser)
    parser.add_argument("model", metavar="MODEL", type=Path, help="the file to write, such as model.npz")
    parser.add_argument(
        "--system",
        metavar="NAME",
        help="adapted (the default), robust (that for sentences, --rate or settings of Gaussians), phones or neural",
    )
    parser.add_argument("--lexicon", metavar="FILE", help="pronunciations, or cmudict: the models are then of phones")
    parser.add_argument("--lm", metavar="FILE", type=Path, help="an ARPA language model (default: from the sentences)")
    parser.add_argument("--trainer", choices=["embedded", "hmmlearn"], help="hmmlearn is for single words only")
    parser.add_argument(
        "--training", choices=["multi", "clean"], help="with added noise (the default, except for phones), or without"
    )
    parser.add_argument("--noise", metavar="DIR", type=Path, help="recordings of noise (default: generated noise)")
    parser.add_argument("--background", metavar="DIR", type=Path, help="recordings of speech and sounds to ignore")
    parser.add_argument("--rooms", metavar="DIR", type=Path, help="impulse responses of rooms")
    parser.add_argument("--rate", metavar="HZ", type=int, default=8000, help="of the model (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="decides every random draw (default: %(default)s)")
    parser.add_argument("--set", metavar="NAME=VALUE", action="append", default=[], help="a setting of the system")
    add_overwrite_option(parser)


def run(options: argparse.Namespace) -> int:
    import logging

    from subspace_asr.audio.samples import checked_rate
    from subspace_asr.base.config_syntax import parse_assignments
    from subspace_asr.base.settings import merged
    from subspace_asr.data.sources import read_data
    from subspace_asr.data.utterances import check_vocabulary
    from subspace_asr.recognition.data_defaults import choose_default_system, find_gaussian_overrides
    from subspace_asr.recognition.extras import Extras, read_background
    from subspace_asr.recognition.hybrid import english_for
    from subspace_asr.recognition.model_file import Model
    from subspace_asr.recognition.recognizer import Recognizer
    from subspace_asr.recognition.resolver import resolve_system
    from subspace_asr.recognition.systems import Training
    from subspace_asr.recognition.training import hears_its_words, train_own_model
    from subspace_asr.recognition.unused_settings import check_settings_apply
    from subspace_asr.search.dictionary import CMUDICT, Dictionary
    from subspace_asr.search.ngram import NGram
    from subspace_asr.simulation.noises import GENERATED_NOISES, generate_noise, noise_files, read_noises
    from subspace_asr.simulation.rooms import read_rooms

    log = logging.getLogger(__name__)
    rate = checked_rate(options.rate)
    overrides = merged({"hmm": {"trainer": options.trainer}} if options.trainer else {}, parse_assignments(options.set))
    if "recognizer" in overrides:
        raise InputError("An outside recogniser is not trained. Define it in an experiment's config file.")
    choose_default = partial(choose_default_system, rate, overrides, has_lexicon=bool(options.lexicon))
    resolve = partial(resolve_system, overrides=overrides, has_lexicon=bool(options.lexicon))
    name = options.system or choose_default()
    system = resolve(name)  # bad settings stop it before any audio
    check_settings_apply(system, overrides)
    if not options.system and name == "robust" and (gaussian_overrides := find_gaussian_overrides(overrides)):
        log.warning("The system is robust, since '%s' does not apply to adapted.", gaussian_overrides[0])
    if system.kind == "adapted":
        english_for(system, rate)
    of_phones = system.hmm.units == "phones"
    if options.lexicon and not of_phones:
        raise InputError(f"The system '{name}' has whole words, and needs no lexicon. Leave out --lexicon or --system.")
    dictionary = Dictionary.read(options.lexicon or CMUDICT)
    if options.lm:
        NGram.read(options.lm)
    check_output(options.model, Model.load, "model", options)
    added = [option for option in ("noise", "background", "rooms") if getattr(options, option)]
    training: Training = options.training or ("clean" if name == "phones" and not added else "multi")
    if added and training == "clean":
        raise InputError(f"'--training clean' adds nothing to the speech. Leave out either that or --{added[0]}.")
    if options.noise:
        noises = read_noises(noise_files(options.noise), rate)
    else:
        noises = {name: generate_noise(name, rate, options.seed) for name in GENERATED_NOISES if training == "multi"}
    rooms = read_rooms(options.rooms, rate) if options.rooms else []
    check_words = dictionary.pronunciations if of_phones else check_vocabulary
    given = read_data(options.data, reading_of(options), check_words=check_words)
    utterances, wordless = ([each for each in given if bool(each.label.words) == spoken] for spoken in (True, False))
    extras = Extras(noises, rooms, read_background(options.background, wordless, rate))

    def trained(name: str) -> Recognizer:
        system = resolve(name, training=training, utterances=utterances)
        return train_own_model(utterances, system, extras, rate, options.seed, dictionary, options.lm)

    recognizer = trained(options.system or choose_default(utterances))
    may_fall_back = not options.system and "network" not in overrides
    if may_fall_back and recognizer.system.kind == "adapted" and not hears_its_words(recognizer, utterances):
        log.warning("These words are unlike any speech that english knows, so the system is robust.")
        recognizer = trained("robust")
    recognizer.save(options.model)
    n_words = len(recognizer.models.words)
    print(f"Trained {n_words} word{'s' if n_words > 1 else ''} on {len(utterances)} utterances: {options.model}")
    return 0
