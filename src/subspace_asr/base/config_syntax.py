"""The syntax of settings, which is the same in YAML files and in NAME=VALUE arguments.

Values are YAML, with three exceptions. Names and paths stay as typed, where YAML would read `0.10` or `2027_01_08` as a
number. A key may be a dotted path, such as `hmm.states`. A key that is set twice in one mapping is an error.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from subspace_asr.base.errors import InputError
from subspace_asr.base.settings import merged

_TEXT_SETTINGS = {
    *("recipe", "name", "corpus", "noise", "rooms", "lexicon", "lm", "tune", "systems"),
    *("like", "front_end", "function", "command", "hypotheses", "depends_on"),
}
_SYSTEM_TABLES = "define", "tuned"  # their keys are system names, which may contain dots
_FUNCTION_OPTIONS = "options"  # a user's keyword arguments, which are plain YAML
_YAML_COLLECTION_OR_QUOTE = "[", "{", "'", '"'
_STRING_TAG = "tag:yaml.org,2002:str"
_NULL_TAG = "tag:yaml.org,2002:null"
_MERGE_TAG = "tag:yaml.org,2002:merge"
KeyPath = tuple[str, ...]


class _Loader(yaml.SafeLoader):
    """Reads numbers as YAML 1.2 and Python do: 010 is ten, and 1e-3 is a float."""

    def construct_decimal_int(self, node: yaml.ScalarNode) -> int:
        return int(node.value) if node.value.isdigit() else self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_decimal_int)
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), "+-0123456789")


def parse_config_text(text: str, source: str) -> dict[str, Any]:
    """Return the nested settings in the YAML `text`. `source` is the file name for error messages."""
    try:
        values = _load_yaml(text, ())
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        location = f"{source}:{mark.line + 1}" if mark else source
        raise InputError(
            f"{location}: {_get_cause(error)}. Write one 'name: value' a line, indent with spaces, and quote commands."
        ) from None
    if not isinstance(values, dict | None):
        raise InputError(f"{source} contains no settings. Write one 'name: value' a line.")
    return expand_dotted_keys(values or {})


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Return nested settings from arguments such as "hmm.states=10". Later ones override earlier ones."""
    return merged(*map(_parse_assignment, assignments))


def expand_dotted_keys(values: Mapping[str, Any], path: KeyPath = ()) -> dict[str, Any]:
    """Return `values` with each key such as "hmm.states" replaced by nested mappings. `path` leads to `values`."""
    if _has_literal_keys(path):
        return dict(values)
    layers = []
    for key, value in values.items():
        parts = _split_key(str(key), path)
        if isinstance(value, Mapping):
            value = expand_dotted_keys(value, (*path, *parts))
        layers.append(_nest_value(parts, value))
    return merged(*layers)


def _parse_assignment(assignment: str) -> dict[str, Any]:
    name, separator, text = (part.strip() for part in assignment.partition("="))
    path = tuple(name.split("."))
    if not separator or not all(path):
        raise InputError(f"'{assignment}' is not a setting. Write NAME=VALUE.")
    # Unquoted text is taken verbatim, since a path or a command may contain ": " or " #".
    if _is_text_setting(path) and text not in ("", "null") and not text.startswith(_YAML_COLLECTION_OR_QUOTE):
        return _nest_value(path, text)
    try:
        value = _load_yaml(text, path)
    except yaml.YAMLError as error:
        raise InputError(f"The value of '{name}' is not valid YAML: {_get_cause(error)}. Correct: {text}") from None
    return expand_dotted_keys(_nest_value(path, value))


def _load_yaml(text: str, path: KeyPath) -> Any:
    """Parse `text` as the value of the setting at `path`."""
    loader = _Loader(text)
    root = loader.get_single_node()
    if root is None:
        return None
    _tag_text_nodes(root, path)
    return loader.construct_document(root)


def _tag_text_nodes(node: yaml.Node, path: KeyPath) -> None:
    """Mark keys and the values of text settings as strings, and refuse duplicate keys."""
    if isinstance(node, yaml.ScalarNode):
        if _is_text_setting(path) and node.tag != _NULL_TAG:
            node.tag = _STRING_TAG
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _tag_text_nodes(item, path)
    else:
        seen_keys = set()
        for key_node, value_node in node.value:
            key = str(key_node.value)
            if key in seen_keys:
                raise yaml.MarkedYAMLError(problem=f"'{key}' is set twice", problem_mark=key_node.start_mark)
            seen_keys.add(key)
            if key_node.tag != _MERGE_TAG and not _has_literal_keys(path):
                key_node.tag = _STRING_TAG
            _tag_text_nodes(value_node, (*path, *_split_key(key, path)))


def _is_text_setting(path: KeyPath) -> bool:
    return bool(path) and path[-1] in _TEXT_SETTINGS and not _has_literal_keys(path)


def _has_literal_keys(path: KeyPath) -> bool:
    return _FUNCTION_OPTIONS in path


def _split_key(key: str, path: KeyPath) -> KeyPath:
    is_system_name = len(path) == 1 and path[0] in _SYSTEM_TABLES
    return (key,) if is_system_name else tuple(key.split("."))


def _nest_value(path: KeyPath, value: Any) -> dict[str, Any]:
    return {path[0]: _nest_value(path[1:], value) if path[1:] else value}


def _get_cause(error: yaml.YAMLError) -> object:
    return getattr(error, "problem", error)
