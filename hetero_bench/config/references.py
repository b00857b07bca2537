"""A value may refer to another key, as `input_dropout: ${model.dropout}` does, and follows it through a sweep."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from hetero_bench.config.trees import Tree, flatten

REFERENCE = re.compile(r"(?<!\\)\$\{\s*(?:oc\.select:\s*)?(\.*)([\w.]+)\s*[,}]")
NOT_SETTINGS = ("model.space.", "model.per_dataset.")


def references_in(unresolved: Mapping[str, Any]) -> dict[str, Any]:
    settings = {key: value for key, value in unresolved.items() if not key.startswith(NOT_SETTINGS)}
    return {key: value for key, value in settings.items() if REFERENCE.search(str(value))}


def followers(references: Mapping[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    """Return those of the references that depend on these keys, directly or through others."""
    changed = set(keys)
    found: dict[str, Any] = {}
    while new := [key for key in references if key not in changed and changed & _targets(key, references[key])]:
        changed.update(new)
        found |= {key: references[key] for key in new}
    return found


def resolved(references: Mapping[str, Any], tree: Tree) -> dict[str, Any]:
    from omegaconf import OmegaConf  # which the benchmarks' machines lack

    from hetero_bench.config.resolvers import literal, register

    register()
    values = OmegaConf.create(literal(tree))
    for key, written in references.items():
        OmegaConf.update(values, key, written)
    whole: Any = OmegaConf.to_container(values, resolve=True)
    return {key: value for key, value in flatten(whole).items() if key in references}


def _targets(key: str, written: Any) -> set[str]:
    """Each dot before a name leads one section up from the key."""
    targets = set()
    for dots, name in REFERENCE.findall(str(written)):
        sections = key.split(".")[: -len(dots)] if dots else []
        targets.add(".".join([*sections, name]))
    return targets
