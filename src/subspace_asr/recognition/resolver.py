"""The one resolver of a system's settings, for the workflow and for `train`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from msgspec import to_builtins

from subspace_asr.base.errors import InputError
from subspace_asr.base.settings import merged, parse, suggestion
from subspace_asr.data.utterances import Utterance
from subspace_asr.recognition.data_defaults import compute_data_defaults
from subspace_asr.recognition.presets import load_presets
from subspace_asr.recognition.systems import WEIGHTS, System, Training

Layer = Mapping[str, Any]


def resolve_system(
    name: str,
    overrides: Layer | None = None,
    *,
    training: Training = "clean",
    has_lexicon: bool = False,
    trainer: str | None = None,
    utterances: Sequence[Utterance] = (),
    tuned: Mapping[str, Layer] | None = None,
    definitions: Mapping[str, Layer] | None = None,
) -> System:
    """Return the final settings of the system `name`.

    Each of these overrides those before it: the preset, the defaults that follow from `has_lexicon`, `trainer` and
    `utterances`, `tuned[name]`, `overrides`, and `definitions[name]`.

    Args:
        name: A preset, or a key of `definitions`.
        overrides: Nested settings: a recipe's `shared`, or the `--set` options of `train`.
        training: Selects the value of a decoder weight that is given for each training mode.
        has_lexicon: Whether the user gave a lexicon, which makes `neural` a network of phones.
        trainer: The trainer of whole-word Gaussian models.
        utterances: Training speech, to which the variance floor, the step count and the n-gram order are fitted.
        tuned: Settings that were chosen on dev, by system.
        definitions: A recipe's `define`. A new system inherits from the one that its key `like` names, or else from
            the baseline. Its `front_end` may be the name of another system, whose front end it copies.
    """
    sources = _Sources(overrides or {}, has_lexicon, trainer, utterances, tuned or {}, definitions or {})
    return _merge_layers(
        sources.collect_layers(name), training, f"define.{name}" if name in sources.definitions else ""
    )


@dataclass(frozen=True)
class _Sources:
    """The arguments of `resolve_system` that contribute layers."""

    overrides: Layer
    has_lexicon: bool
    trainer: str | None
    utterances: Sequence[Utterance]
    tuned: Mapping[str, Layer]
    definitions: Mapping[str, Layer]

    def collect_layers(self, name: str, descendants: tuple[str, ...] = ()) -> list[Layer]:
        """Return the layers of `name`, lowest priority first. `descendants` are the systems that refer to it."""
        presets = load_presets()
        valid_names = dict.fromkeys([*presets, *self.definitions])
        if name not in valid_names:
            raise InputError(f"Unknown system '{name}'. {suggestion(name, valid_names)}")
        if name in descendants:
            raise InputError(f"The system '{name}' is defined by itself. Check each 'like' and 'front_end'.")
        definition = dict(self.definitions.get(name, {}))
        if name in presets:
            layers = [presets[name], self._compute_defaults(name), self.tuned.get(name, {})]
            # The source of a front end is resolved without the override that names it.
            layers += replace(self, overrides={})._expand_front_end(self.overrides, ())
        else:
            parent = str(definition.pop("like", "baseline"))
            layers = [*self.collect_layers(parent, (*descendants, name)), self.tuned.get(name, {})]
        return [*layers, *self._expand_front_end(definition, (*descendants, name))]

    def _expand_front_end(self, layer: Layer, descendants: tuple[str, ...]) -> list[Layer]:
        """Return layers equivalent to `layer`, whose `front_end` may be the name of a system to copy it from."""
        source_name = layer.get("front_end")
        if not isinstance(source_name, str):
            return [layer]
        source = _merge_layers(self.collect_layers(source_name, descendants))
        # The first layer removes every key of the inherited front end.
        return [{"front_end": None}, {**layer, "front_end": to_builtins(source.front_end)}]

    def _compute_defaults(self, preset_name: str) -> Layer:
        preset = _merge_layers([load_presets()[preset_name]])
        defaults = compute_data_defaults(preset, self.utterances) if self.utterances else {}
        if preset.network:
            is_phone_network = self.has_lexicon and not preset.network.adapted
            return merged(defaults, {"hmm": {"units": "phones"}} if is_phone_network else {})
        has_trainer = self.trainer and preset.hmm.units == "words"
        return merged(defaults, {"hmm": {"trainer": self.trainer}} if has_trainer else {})


def _merge_layers(layers: Sequence[Layer], training: Training = "clean", error_prefix: str = "") -> System:
    values = merged(*layers)
    values["front_end"] = _merge_custom_front_end(layers) or values.get("front_end")
    if isinstance(values["decoder"], Mapping):
        values["decoder"] = _select_weights(values["decoder"], training)
    return parse(values, System, error_prefix)


def _select_weights(decoder: Layer, training: Training) -> Layer:
    """Replace each weight that has a value for each training mode with the value for `training`."""
    selected = dict(decoder)
    for weight in WEIGHTS:
        if isinstance(by_mode := decoder.get(weight), Mapping):
            if set(by_mode) != {"clean", "multi"}:
                raise InputError(f"Bad setting 'decoder.{weight}': give a number, or one each for clean and multi.")
            selected[weight] = by_mode[training]
    return selected


def _merge_custom_front_end(layers: Sequence[Layer]) -> Layer | None:
    """Return the user's function or command, if any. It replaces the enhancer beneath it, and needs no `method`."""
    front_ends = [layer["front_end"] for layer in layers if "front_end" in layer]
    for index, front_end in reversed(list(enumerate(front_ends))):
        if not isinstance(front_end, Mapping):
            break
        if method := next((key for key in ("function", "command") if key in front_end), None):
            return merged({"method": method}, *front_ends[index:])
    return None
