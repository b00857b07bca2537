from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hetero_bench.config.checks import show


def varying(settings: Sequence[Mapping[str, Any]], keys: Iterable[str]) -> list[str]:
    return [key for key in dict.fromkeys(keys) if any(each.get(key) != settings[0].get(key) for each in settings)]


def with_settings(name: str, settings: Mapping[str, Any], keys: Iterable[str]) -> str:
    words = ", ".join(f"{key.rpartition('.')[2]}={show(settings.get(key))}" for key in keys)
    return f"{name} ({words})" if name and words else name or words
