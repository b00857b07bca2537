"""Sorting things into groups, and finding what sets them apart."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from hetero_bench.config.checks import show

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def varying(settings: Sequence[Mapping[str, Any]], keys: Iterable[str]) -> list[str]:
    return [key for key in dict.fromkeys(keys) if any(each.get(key) != settings[0].get(key) for each in settings)]


def with_settings(name: str, settings: Mapping[str, Any], keys: Iterable[str]) -> str:
    """As in `gcn (layers=4)`."""
    words = ", ".join(f"{key.rpartition('.')[2]}={show(settings.get(key))}" for key in keys)
    return f"{name} ({words})" if name and words else name or words
