import inspect
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from functools import cache, partial
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter

from hetero_bench.base.errors import UserError, suggest

T = TypeVar("T")

WORDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "a text",
    Path: "a path",
    NoneType: "null",
}
# Unless it is strict, pydantic takes `true` for 1 and "off" for false.
RULES = ConfigDict(strict=True, allow_inf_nan=False, str_min_length=1, arbitrary_types_allowed=True)
_adapter = cache(partial(TypeAdapter, config=RULES))


def build(cls: type[T], values: Any, section: str) -> T:
    return cls(**check_arguments(cls, values, section))


def check_arguments(cls: type, values: Any, section: str, given: int = 0) -> dict[str, Any]:
    """Return `values` as keyword arguments of `cls`, whose first `given` parameters are supplied elsewhere."""
    values = as_section(values, section)
    parameters = dict(list(_parameters(cls).items())[given:])
    prefix = f"{section}." if section else ""
    if unknown := [name for name in values if name not in parameters]:
        raise unknown_key(f"{prefix}{unknown[0]}", list(parameters))
    for name, parameter in parameters.items():
        if name not in values and parameter.default is parameter.empty:
            raise UserError(f"{prefix}{name} is missing.", f"Set it with +{prefix}{name}=<value>.", prefix + name)
    return {key: check(f"{prefix}{key}", value, parameters[key].annotation) for key, value in values.items()}


def as_section(values: Any, key: str) -> dict[str, Any]:
    if not isinstance(values, Mapping):
        raise UserError(f"{key} is a section, not a value.", f"Set its keys, as in {key}.<key>=<value>.", key)
    return dict(values)


def unknown_key(key: str, names_in_its_section: list[str]) -> UserError:
    section, dot, name = key.rpartition(".")
    return UserError(f"{key} is not a config key here.", suggest(name, names_in_its_section, section + dot), key)


def check(key: str, value: Any, annotation: Any) -> Any:
    if annotation in (Any, inspect.Parameter.empty):
        return value
    if isinstance(annotation, type) and is_dataclass(annotation):
        return build(annotation, value, key)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is tuple and is_dataclass(arguments[0]) and isinstance(value, list):
        return tuple(check(f"{key}[{index}]", item, arguments[0]) for index, item in enumerate(value))
    if origin is dict and isinstance(value, Mapping):
        return {name: check(f"{key}.{name}", item, arguments[1]) for name, item in value.items()}
    for reading in (value, *(_read(value, kind) for kind in (_whole, str, lambda name: Path(str(name))))):
        with suppress(ValueError):
            checked = _adapter(annotation).validate_python(reading)
            if isinstance(checked, bool) == isinstance(value, bool):  # Literal[False] takes 0, which is a column
                return checked
    raise UserError(f"{key}={show(value)} is not valid.", f"It must be {_describe(annotation)}.", key)


def show(value: Any) -> str:
    """Write a value as it is typed on the command line."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(show, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return "null" if value is None else str(value)


@cache
def _parameters(cls: type) -> dict[str, inspect.Parameter]:
    """Return the named parameters of a constructor, and of those that it hands `**keywords` on to."""
    named: dict[str, inspect.Parameter] = {}
    for ancestor in (ancestor for ancestor in cls.__mro__ if "__init__" in vars(ancestor)):
        _, *parameters = inspect.signature(vars(ancestor)["__init__"], eval_str=True).parameters.values()
        named |= {p.name: p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
        if all(p.kind is not p.VAR_KEYWORD for p in parameters):
            break
    return named


def _read(value: Any, kind: Callable[[Any], Any]) -> Any:
    """YAML has no tuples or paths. It also makes a float of 1e3, and a number of a name such as 2024."""
    if isinstance(value, list):
        return tuple(_read(item, kind) for item in value)
    is_number = type(value) is int or (isinstance(value, float) and math.isfinite(value))
    return kind(value) if is_number or (isinstance(value, str) and value) else value


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _describe(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return " or ".join(map(_describe, arguments))
    if origin is Annotated:
        return arguments[1].words
    if origin is Literal:
        return show(arguments[0]) if len(arguments) == 1 else f"one of {', '.join(map(show, arguments))}"
    if origin in (tuple, list):
        return f"a list in brackets (each item {_describe(arguments[0])})"
    return WORDS.get(annotation, "a section of keys")
