"""The page of the settings, made from their types: `python docs/make_settings.py > docs/settings.md`."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import inspect

from subspace_asr.recognition.presets import load_presets
from subspace_asr.recognition.systems import System
from subspace_asr.workflow.recipe import Recipe

_INTRODUCTION = """\
# Settings

Pass settings as `--config NAME=VALUE ...`, or in YAML files with `--configfile FILE ...`. Both options may be repeated.
Later values override earlier ones, `--config` overrides the files, and the files override the recipe's `config.yaml`,
which overrides the defaults below. A run writes the result to [`config.resolved.yaml`](#the-settings-in-force).

A system's settings go under `shared`, for all systems, or under `define`, for one. A new system starts from the
one that `like` names, or else from the baseline, as this recipe has tuned or changed it. A penalty is a
number, or one for each training mode.

```yaml
systems: [baseline, fa2, gentle]
shared:
  hmm: {gaussians: 6}
define:
  gentle:
    like: fa2
    front_end: {gain_floor: 0.5}
    decoder: {insertion_penalty: {clean: 60, multi: 20}}
```

## Syntax

```sh
subspace-asr run --config recipe=fsdd name=0.10 --config shared.hmm.states=8 define.fa2.front_end.gain_floor=0.3
```

A dotted name stands for nested keys, in a file too. Values are YAML, except that names, paths and commands stay as
typed, so this run is `work/0.10`. An empty file changes nothing. `train --set` and `enhance --set` have this syntax.

Plain `snakemake` refuses a dotted name after `--config`, and an empty file, before it reads the workflow. There, write
`'shared={hmm.states: 8}'`.

## The settings in force

A system is resolved once, in the same way for a recipe and for `train`. Each step overrides those before it.

1. The defaults below.
2. The preset, `conf/systems/NAME.yaml`. The presets are listed [at the end](#the-built-in-systems).
3. What follows from the input: `lexicon` makes `neural` a network of phones, and `trainer` applies to whole-word
   Gaussians. `train` also fits the variance floor, a network's steps and `decoder.lm_order` to its recordings.
4. The recipe's `tuned`.
5. `shared`, or the `--set` options of `train`.
6. The system's entry under `define`.

A run that starts any job writes `work/RUN/config.resolved.yaml`. It has the recipe's settings, and under `systems` all
that have an effect on each system. With `tune=dev` or `tune=by_condition`, it has the tuned values once tuning has run.
Under `aligners` are the systems that are trained only to align a network's speech.

An unknown name or a value out of range stops the run before any job. So does a value that the run would not use, such
as `train_on_dev=true` with `custom`, a `lexicon` without a system of phones, or `hmm.states` in the definition of a
network. A value under `shared` applies to every system, so each must have its group, such as `network` or
`front_end`. It is not refused if it has no effect on some or all of them.

## Front ends by name and by method

- `front_end: fa2` copies the front end of the system `fa2`, as this recipe has tuned or changed it. That enhancer is
  set for recognition, with 59 frames for each covariance and the steady noise estimate.
- `front_end: {method: fa2}` has the defaults below, under any front end that the system inherits. Those are the
  defaults of `enhance`, which are set for listening, with nine frames and the learned noise estimate.
"""


def reference_page() -> str:
    """docs/settings.md."""
    parts = [_INTRODUCTION]
    for title, kind in ("The recipe", Recipe), ("A system", System):
        rows = dict.fromkeys(_rows(inspect.type_info(kind), ""))
        parts.append("\n".join([f"## {title}\n", "| Setting | Default | Meaning |", "|---|---|---|", *rows, ""]))
    built_in = "".join(f"{name}: {_shown(values)}\n" for name, values in load_presets().items())
    return "\n".join(
        [*parts, f"## The built-in systems\n\nEach is a file in `conf/systems/`.\n\n```yaml\n{built_in}```\n"]
    )


def _rows(struct: Any, prefix: str) -> Iterator[str]:
    for field in struct.fields:
        described = isinstance(field.type, inspect.Metadata)
        kind, meaning = (
            (field.type.type, field.type.extra_json_schema["description"]) if described else (field.type, "")
        )
        default = field.default_factory() if callable(field.default_factory) else field.default
        nested = [each for each in getattr(kind, "types", [kind]) if isinstance(each, inspect.StructType)]
        if choices := getattr(getattr(kind, "item_type", kind), "values", ()):
            meaning += f" One of: {', '.join(map(str, choices))}."
        if tags := [str(each.tag) for each in nested if each.tag]:
            meaning += f" Its `method` is one of: {', '.join(tags)}."
        meaning = meaning.replace("|", r"\|")
        if field.required:
            yield f"| `{prefix}{field.name}` | | {meaning} |"
        elif not isinstance(default, msgspec.Struct):
            yield f"| `{prefix}{field.name}` | `{_shown(default)}` | {meaning} |"
        for each in nested:
            yield from _rows(each, f"{prefix}{field.name}.")


def _shown(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value).decode(), indent=0).replace('"', "")


if __name__ == "__main__":
    print(reference_page(), end="")
