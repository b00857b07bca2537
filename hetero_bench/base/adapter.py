"""These are the keys of `model.adapter`, which both the config and the models need."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Adapter:
    folder: str | None = None
    init: dict[str, Any] | None = None
    forward: dict[str, Any] | None = None
    normalize: Literal["none", "mean", "symmetric"] | None = None
    logits: int | str | None = None
    verbatim: bool | Literal["as_begun"] = False

    @property
    def as_begun(self) -> bool:
        """Say whether it belongs to a stored sweep or model whose class was offered no graph and no device."""
        return self.verbatim == "as_begun"
