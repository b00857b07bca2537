"""Checking config values against the annotated signature of the class that takes them."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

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


class _MismatchError(Exception):
    pass


def build(cls: type[T], values: Any, section: str) -> T:
    """An instance of a dataclass, from the config section of that name."""
    return cls(**check_arguments(cls, values, section))


def check_arguments(cls: type, values: Any, section: str, given: int = 0) -> dict[str, Any]:
    """`values` as keyword arguments of `cls`, whose first `given` parameters are supplied elsewhere."""
    values = as_section(values, section)
    parameters = dict(list(_parameters(cls).items())[given:])
    prefix = f"{section}." if section else ""
    for key in values.keys() - parameters.keys():
        raise unknown_key(f"{prefix}{key}", [f"{prefix}{name}" for name in parameters])
    for name, parameter in parameters.items():
        if name not in values and parameter.default is parameter.empty:
            raise UserError(f"{prefix}{name} is missing. Set it with +{prefix}{name}=<value>.")
    return {key: check(f"{prefix}{key}", value, parameters[key].annotation) for key, value in values.items()}


def as_section(values: Any, section: str) -> dict[str, Any]:
    if not isinstance(values, Mapping):
        raise UserError(f"{section} is a section, not a value. Set its keys, as in {section}.<key>=<value>.")
    return dict(values)


def unknown_key(key: str, known: list[str]) -> UserError:
    """Near names are sought by their last part: every key of a section shares the first."""
    section, dot, name = key.rpartition(".")
    return UserError(f"{key} is not a config key here. {suggest(name, _last_parts(known), section + dot)}")


def check(key: str, value: Any, annotation: Any) -> Any:
    """The value as the annotated type, or an error that says what the key takes."""
    if isinstance(annotation, type) and is_dataclass(annotation):
        return build(annotation, value, key)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is tuple and is_dataclass(arguments[0]) and isinstance(value, list):
        return tuple(check(f"{key}[{index}]", item, arguments[0]) for index, item in enumerate(value))
    if origin is dict and isinstance(value, Mapping):
        return {name: check(f"{key}.{name}", item, arguments[1]) for name, item in value.items()}
    try:
        return _convert(value, annotation)
    except _MismatchError:
        raise UserError(f"{key}={show(value)} is not valid. It must be {_describe(annotation)}.") from None


def show(value: Any) -> str:
    """A value as it is typed on the command line."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(show, value))}]"
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _last_parts(keys: list[str]) -> list[str]:
    return [key.rpartition(".")[2] for key in keys]


@cache
def _parameters(cls: type) -> dict[str, inspect.Parameter]:
    """The named parameters of a constructor, and of those that it hands `**keywords` on to."""
    named: dict[str, inspect.Parameter] = {}
    for ancestor in (ancestor for ancestor in cls.__mro__ if "__init__" in vars(ancestor)):
        _, *parameters = inspect.signature(vars(ancestor)["__init__"], eval_str=True).parameters.values()
        named |= {p.name: p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
        if all(p.kind is not p.VAR_KEYWORD for p in parameters):
            break
    return named


def _convert(value: Any, annotation: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    number = isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
    if origin in (Union, UnionType):
        for option in arguments:
            try:
                return _convert(value, option)
            except _MismatchError:
                continue
    elif origin is Annotated:
        if arguments[1].holds(converted := _convert(value, arguments[0])):
            return converted
    elif origin is Literal:
        if value in arguments:
            return value
    elif origin is tuple:
        if isinstance(value, list):
            return tuple(_convert(item, arguments[0]) for item in value)
    elif annotation is float or annotation is int:
        if number and (annotation is float or value == int(value)):
            return annotation(value)
    elif annotation is str or annotation is Path:
        if number or (isinstance(value, str) and value):
            return annotation(str(value))
    elif annotation in (Any, inspect.Parameter.empty) or isinstance(value, origin or annotation):
        return value
    raise _MismatchError


def _describe(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return " or ".join(map(_describe, arguments))
    if origin is Annotated:
        return arguments[1].words
    if origin is Literal:
        return arguments[0] if len(arguments) == 1 else f"one of {', '.join(arguments)}"
    if origin is tuple:
        return f"a list in brackets, each item {_describe(arguments[0])},"
    return WORDS.get(annotation, "a section of keys")
