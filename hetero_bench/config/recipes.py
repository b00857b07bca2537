"""Look up the papers' settings and scores in conf/tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from hetero_bench.base.bounds import Bound
from hetero_bench.config import builtin
from hetero_bench.config.trees import flatten

GENERAL, PER_DATASET = "general", "authors (per_dataset)"
Percent = Annotated[float, Bound("a score in percent, as in 84.1", lambda value: 1 < value <= 100)]


@dataclass(frozen=True)
class Published:
    paper: str
    mean: float
    std: float | None
    quoted: bool  # the paper took this score from other work


def dataset_id(dataset: Mapping[Any, Any]) -> Any:
    """Return the name that tables know a data set by. In `dataset=files`, `id` names the column of node ids."""
    return "files" if dataset.get("format") == "files" else dataset.get("id")


def settings(recipe: str, model: str, dataset: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for table in builtin.read("tables/recipes").get(recipe, []):
        for datasets, row in table["rows"].items():
            if model in table["models"] and (datasets == "*" or dataset in datasets.split()):
                found |= table.get("always", {}) | dict(zip(table["columns"], row, strict=True))
    return found


def is_fallback(recipe: str, model: str, dataset: str) -> bool:
    """Say whether the model's authors chose no settings for this data set, so that it runs at some defaults."""
    return recipe != PER_DATASET and not _tuned_tables(recipe, model, dataset)


def is_chosen_on_test(recipe: str, model: str, dataset: str) -> bool:
    return any(table.get("chosen_on_test") for table in _tuned_tables(recipe, model, dataset))


def automatic(paper: str, model: str, dataset: str) -> str:
    """Resolve `recipe=auto`. Where a paper's settings are unsound or only a fallback, ours come first."""
    is_wanting = is_fallback(paper, model, dataset) or is_chosen_on_test(paper, model, dataset)
    return GENERAL if is_wanting and settings(GENERAL, model, dataset) else paper


def stopping_rule(sweep: str | None) -> dict[str, Any]:
    return flatten({"train": builtin.read("sweep/model")["train"]}) if sweep == "model" else {}


def _tuned_tables(recipe: str, model: str, dataset: str) -> list[dict[str, Any]]:
    tables = builtin.read("tables/recipes").get(recipe, [])
    return [table for table in tables if model in table["models"] and dataset in table.get("tuned_on", "").split()]


def published(recipe: str, split: str, model: str, dataset: str) -> Published | None:
    for table in builtin.read("tables/published"):
        if table.get("recipe", recipe) == recipe and (cell := table.get(split, {}).get(model, {}).get(dataset)):
            mean, std = cell
            spread = None if std is None else round(std / 100, 4)
            return Published(table["paper"], round(mean / 100, 4), spread, quoted=model in table.get("quoted", []))
    return None
