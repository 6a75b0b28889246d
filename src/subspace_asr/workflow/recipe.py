"""The settings of an experiment: a recipe's config.yaml with the user's overrides, and what follows from them."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field, structs

from subspace_asr.audio.activity import CLOSURE_SECONDS
from subspace_asr.audio.samples import HIGHEST_RATE, LOWEST_RATE
from subspace_asr.data.corpus import CorpusOptions, CorpusSettings
from subspace_asr.recognition.resolver import resolve_system
from subspace_asr.recognition.systems import WEIGHTS, System, Training
from subspace_asr.simulation.conditions import TEST_SNRS, Snr
from subspace_asr.templates.settings import ClassifierSettings

Overrides = dict[str, Any]


class Recipe(CorpusOptions, frozen=True):
    """Everything that a run depends on, apart from its data and the code."""

    recipe: Annotated[str, Meta(description="The folder under recipes/ that gives the defaults.")] = "demo"
    name: Annotated[str | None, Meta(description="The run's folder under work/, in place of the recipe's name.")] = None
    noise: Annotated[str | None, Meta(description="A folder of noise recordings.")] = None
    snrs: Annotated[
        tuple[Snr, ...], Meta(description="Of the dev and test sets, in dB. Speech without noise is always among them.")
    ] = TEST_SNRS
    rooms: Annotated[
        str | None, Meta(description="For the set R: generated, or a folder of measured impulse responses.")
    ] = None
    sample: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        Meta(description="Score only so many utterances in each cell, drawn by seed."),
    ] = None
    lexicon: Annotated[str | None, Meta(description="Pronunciations for models of phones. Without it, CMUdict's.")] = (
        None
    )
    lm: Annotated[str | None, Meta(description="An ARPA language model, for every system.")] = None
    default_noise: Annotated[
        Literal["recorded", "generated"], Meta(description="Without `noise`: download eight recordings, or generate.")
    ] = "recorded"
    splice: Annotated[bool, Meta(description="Splice single words into strings, or leave all as recorded.")] = True
    longest_pause: Annotated[
        float, Meta(gt=0, le=10, description="Seconds of silence that a word may hold. Trimming cuts at a longer one.")
    ] = CLOSURE_SECONDS
    premixed: Annotated[bool, Meta(description="The corpus brings its own noisy sets, as Aurora2 does.")] = False
    rate: Annotated[int, Meta(ge=LOWEST_RATE, le=HIGHEST_RATE, description="Sample rate in Hz.")] = 8000
    shards: Annotated[
        int, Meta(ge=1, le=1000, description="Jobs that share each set's enhancement, features and decoding.")
    ] = 1
    scored: Annotated[Literal["test", "dev"], Meta(description="The split that the results are for.")] = "test"
    tune: Annotated[
        Literal["no", "dev", "by_condition"],
        Meta(description="Choose settings on dev first. by_condition, the paper's protocol, knows each noise and SNR."),
    ] = "no"
    reject: Annotated[
        bool, Meta(description="Decode every system with rejection, as `transcribe` does by default.")
    ] = False
    untuned: Annotated[tuple[str, ...], Meta(description="Settings of the front ends that tuning leaves alone.")] = ()
    systems: Annotated[tuple[str, ...], Meta(min_length=1, description="The systems to compare.")] = (
        "baseline",
        "ss",
        "fa1",
        "fa2",
        "robust",
    )
    training: Annotated[tuple[Training, ...], Meta(min_length=1, description="The training modes.")] = (
        "clean",
        "multi",
    )
    neural_training: Annotated[
        tuple[Training, ...],
        Meta(min_length=1, description="Those in which networks run. It follows a given `training`."),
    ] = ("multi",)
    trainer: Annotated[
        Literal["embedded", "hmmlearn"], Meta(description="hmmlearn is a cross-check, trained on single words.")
    ] = "embedded"
    tuned: Annotated[
        dict[str, Overrides], Meta(description="What `tune` chose for this recipe. `shared` and `define` override it.")
    ] = field(default_factory=dict)
    shared: Annotated[Overrides, Meta(description="System settings that apply to every system.")] = field(
        default_factory=dict
    )
    define: Annotated[dict[str, Overrides], Meta(description="New systems, or changes to built-in ones.")] = field(
        default_factory=dict
    )
    classifier: Annotated[ClassifierSettings, Meta(description="The template classifiers.")] = ClassifierSettings()

    def system(self, name: str, training: Training = "clean") -> System:
        """Return the settings of the system `name` in this run."""
        return resolve_system(
            name,
            self.shared,
            training=training,
            has_lexicon=bool(self.lexicon),
            trainer=self.trainer,
            tuned=self.tuned,
            definitions=self.define,
        )

    @property
    def uses_dev(self) -> bool:
        """Whether the run scores the dev split or tunes on it."""
        return self.scored == "dev" or self.tune != "no"

    @property
    def has_dev_split(self) -> bool:
        """Whether the corpus is sure to have one. `custom` holds out training speech only for a run that uses it."""
        return self.uses_dev or self.recipe != "custom"

    @property
    def corpus_settings(self) -> CorpusSettings:
        """The settings of the corpus script."""
        values = {name: getattr(self, name) for name in CorpusOptions.__struct_fields__}
        if self.large_vocabulary is None:
            all_phones = all(self.system(name).hmm.units == "phones" for name in self.systems)
            values["large_vocabulary"] = self.recipe == "custom" and all_phones
        return CorpusSettings(**values, needs_dev=self.has_dev_split)

    def resolve_trained_systems(self) -> dict[str, System]:
        """Return the systems that the run trains, including the aligners of its networks."""
        systems = {name: self.system(name) for name in self.systems}
        aligners = {system.aligner: self.system(system.aligner) for system in systems.values() if system.network}
        return {name: system for name, system in (systems | aligners).items() if not system.recognizer}

    def list_detection_systems(self) -> list[str]:
        """Return the systems of the detection table.

        Confidences cost a second search, so the paper's models, which are most of a run, have them only with `reject`.
        """
        systems = {name: self.system(name) for name in self.systems}
        return [
            name
            for name, system in systems.items()
            if not system.recognizer and (self.reject or system.kind != "baseline")
        ]

    def partners(self) -> dict[str, str]:
        """For each system with a front end, the same one without it, if that runs. Decoder weights may differ."""

        def bare(name: str) -> System:
            system = self.system(name)
            return structs.replace(
                system, front_end=None, decoder=structs.replace(system.decoder, **dict.fromkeys(WEIGHTS, 0))
            )

        plain = [name for name in self.systems if not self.system(name).front_end]
        pairs = ((name, other) for name in self.systems for other in plain[::-1] if name not in plain)
        return {name: other for name, other in pairs if bare(name) == bare(other)}

    def runs(self) -> list[tuple[Training, str]]:
        """Each training mode and system. A network takes minutes, and gains little from clean training."""
        return [
            (mode, name)
            for mode in self.training
            for name in self.systems
            if mode in self.neural_training or not self.system(name).network
        ]

    def splicing(self, split: str) -> str:
        """How the clips of a split are joined. If one system trains with hmmlearn, all train on single words."""
        if not self.splice:
            return "none"
        single = split == "train" and any(self.system(name).hmm.trainer == "hmmlearn" for name in self.systems)
        return "words" if single else "strings"
