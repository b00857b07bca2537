"""`model.adapter` says how to call a class that was written for another script. See docs/own-model.md."""

import inspect
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from hetero_bench.base.errors import UserError
from hetero_bench.nn.foreign import accepted_arguments, is_required

REFERENCE = re.compile(r"\$([A-Za-z_]\w*)")
# What authors call the things on offer. This only fills the block that an error suggests.
USUAL_NAMES = {
    "in_channels": r"(n|num)_?feat\w*|d_in|in(put)?_?(dim|feat\w*|size|channels?)",
    "out_channels": r"(n|num)_?(class|label)\w*|d_out|out(put)?_?(dim|feat\w*|size|channels?)",
    "hidden_channels": r"(n|num|d)?_?hid\w*",
    "num_layers": r"(n|num)?_?layers?",
    "num_nodes": r"n|(n|num)_?nodes?",
    "dropout": r"drop(out)?",
    "x": r"[xh]|feat\w*|inputs?",
    "sparse_adjacency": r"adj\w*|[ag]",
    "edge_index": r"edge_index|edges",
    "data": "data|graph",
    "device": "device",
}


class Arguments(dict[str, Any]):
    """It answers both `args.hidden` and `args["hidden"]`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.__dict__ = self


def filled(template: Any, value_of: Callable[[str], Any]) -> Any:
    """Put its value in the place of each `$name`."""
    if isinstance(template, Mapping):
        return Arguments({key: filled(item, value_of) for key, item in template.items()})
    if isinstance(template, list):
        return [filled(item, value_of) for item in template]
    reference = REFERENCE.fullmatch(template) if isinstance(template, str) else None
    return value_of(reference[1]) if reference else template


def references(template: Any) -> list[str]:
    names: list[str] = []
    filled(template, names.append)
    return names


def misfit(cls: Any, cause: str, key: str, remedy: str = "") -> UserError:
    """Return an error that ends in the `adapter` block to start from."""
    lines = [
        "adapter:  # keep its folder, if it has one",
        "  init:",
        *_entries(cls, accepted_arguments(cls)[0]),
    ]
    if isinstance(cls, type):
        forward = cls.forward  # type: ignore[attr-defined]
        lines += ["  forward:", *_entries(forward, dict(list(inspect.signature(forward).parameters.items())[1:]))]
    lines.append("  normalize: none  # of an adjacency matrix: none, mean or symmetric")
    advice = "To describe its calls, start from this in the model's YAML file, and fill in each ???:"
    return UserError(cause, "\n".join([f"{remedy} {advice}".strip(), *lines]), f"model.adapter.{key}")


def _entries(code: Any, parameters: Mapping[str, inspect.Parameter]) -> Iterator[str]:
    source = ""
    with suppress(OSError, TypeError):
        source = inspect.getsource(code)
    for name, parameter in parameters.items():
        members = re.findall(rf"\b{name}(?:\.|\[['\"])(\w+)\b(?!\()", source)
        if guess := _guess(name):
            yield f"    {name}: {guess}"
        elif is_required(parameter):
            yield f"    {name}: {_mapping(dict.fromkeys(members)) if members else '???'}"


def _mapping(names: Collection[str]) -> str:
    return "{" + ", ".join(f"{name}: {_guess(name) or repr('???')}" for name in names) + "}"


def _guess(name: str) -> str | None:
    return next((f"${ours}" for ours, usual in USUAL_NAMES.items() if re.fullmatch(usual, name.lower())), None)
