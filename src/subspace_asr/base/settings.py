"""The base of all typed settings, and their parsing from plain mappings."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import Any

import msgspec

from subspace_asr.base.errors import InputError

_structure_of: Callable[[Any], Any] = cache(msgspec.inspect.type_info)  # planning a run parses hundreds of systems


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Immutable settings. Each field carries its type, range, default and description."""


def parse[Parsed](values: Any, kind: type[Parsed], where: str = "") -> Parsed:
    """Check `values` against `kind`. Numbers may come as text, as they do from a command line."""
    if faults := list(_unknown_names(values, _structure_of(kind), where)):
        raise InputError("\n".join(faults))
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at `$")
        name = (where + path.rstrip("`")).lstrip(".")
        raise InputError(f"Bad setting '{name}': {cause}." if name else f"Bad settings: {cause}.") from None


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Nested mappings, of which later ones override earlier ones."""
    result: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both_nest = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
            result[key] = merged(result[key], value) if both_nest else value
    return result


def flatten_settings(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return the leaves of nested settings by their dotted names, such as "hmm.states"."""
    leaves: dict[str, Any] = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        leaves |= flatten_settings(value, f"{name}.") if isinstance(value, Mapping) and value else {name: value}
    return leaves


def suggestion(name: object, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name and lists them all."""
    names = list(valid)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    return (f"Did you mean '{nearest[0]}'? " if nearest else "") + f"Choose from: {', '.join(names)}."


def _unknown_names(value: Any, kind: Any, where: str) -> Iterator[str]:
    """A message for each misspelt key or choice. msgspec itself stops at the first, and offers no remedy."""
    inspect = msgspec.inspect
    match kind:
        case inspect.Metadata():
            yield from _unknown_names(value, kind.type, where)
        case inspect.LiteralType() if value not in kind.values:
            yield f"Unknown value '{value}' for '{where.lstrip('.')}'. {suggestion(value, map(str, kind.values))}"
        case inspect.VarTupleType() if isinstance(value, list):
            for item in value:
                yield from _unknown_names(item, kind.item_type, where)
        case inspect.UnionType() if isinstance(value, Mapping):
            tagged = {str(t.tag): t for t in kind.types if isinstance(t, inspect.StructType)}
            tag_field = next((t.tag_field for t in tagged.values()), None)
            if (tag := str(value.get(tag_field))) in tagged:
                yield from _unknown_names(value, tagged[tag], where)
            elif tag_field in value:
                yield f"Unknown value '{tag}' for '{where.lstrip('.')}.{tag_field}'. {suggestion(tag, tagged)}"
        case inspect.StructType() if isinstance(value, Mapping):
            fields = {field.name: field.type for field in kind.fields}
            for key, item in value.items():
                if key in fields:
                    yield from _unknown_names(item, fields[key], f"{where}.{key}")
                elif key != kind.tag_field:
                    yield f"Unknown setting '{f'{where}.{key}'.lstrip('.')}'. {suggestion(key, fields)}"
