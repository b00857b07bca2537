import zlib
from dataclasses import dataclass
from typing import Any

from hetero_bench.base.errors import UserError
from hetero_bench.config.trees import flatten


@dataclass(frozen=True)
class ReportSettings:
    models: tuple[str, ...] | None = None
    datasets: tuple[str, ...] | None = None
    runs: tuple[str, ...] | str | None = None
    names: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        for key, wanted in {"models": self.models, "datasets": self.datasets, "runs": self.runs}.items():
            if wanted == ():
                raise UserError(f"report.{key}=[] leaves nothing to show. Name at least one, or remove the key.")

    @property
    def patterns(self) -> tuple[str, ...]:
        return (self.runs,) if isinstance(self.runs, str) else self.runs or ()

    @property
    def latex_prefix(self) -> str:
        """The prefix tells apart the tables of different reports, so that one paper can hold them all."""
        shown = [sorted(self.models or ()), sorted(self.datasets or ()), sorted(self.patterns)]
        return f"{zlib.crc32(repr(shown).encode()):08x}-" if any(shown) else ""

    @property
    def labels(self) -> dict[str, str]:
        """Return `names` by label. Hydra takes the dot in a label such as `my_file.Net` for a section."""
        return {label: str(name) for label, name in flatten(self.names or {}).items()}
