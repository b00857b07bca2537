from dataclasses import dataclass

from hetero_bench.base.errors import UserError, suggest
from hetero_bench.base.grouping import grouped
from hetero_bench.config.checks import show
from hetero_bench.config.overrides import STEERING_SECTIONS, override_key, override_section, override_value
from hetero_bench.config.study import Budget, Cut, StudySettings, Values, listed, matches, value_of

# Beside the steering sections, these are meant for the study itself and not for its cells.
OWN_KEYS = ("sweep.workers", "sweep.jobs", "sweep.job")


@dataclass(frozen=True)
class Selection:
    cells: list[Values]
    left_out: list[Values]  # by the budget
    overrides: tuple[str, ...]  # for every cell

    @classmethod
    def of(cls, study: StudySettings, budget: Budget, typed: tuple[str, ...]) -> "Selection":
        """A typed value that the study lists picks its cells. Any other replaces the study's."""
        cells, overrides, picked = study.expand(one_seed=budget.name == "one_seed"), [], set()
        for key, names in {"model": study.models, "dataset": study.datasets}.items():
            if names is not None:
                cells = _named(cells, key, names)
                picked.add(key)
        for override in typed:
            key = override_key(override)
            if key in OWN_KEYS or override_section(override) in STEERING_SECTIONS:
                continue
            if matching := [cell for cell in cells if key in cell and matches(cell, {key: [override_value(override)]})]:
                cells = matching
                picked.add(key)
                continue
            overrides.append(override)
            replaced = (key, "model.name", "model._target_") if key == "model" else (key,)
            cells = [{name: value for name, value in cell.items() if name not in replaced} for cell in cells]
        cells = [cell for index, cell in enumerate(cells) if cell not in cells[:index]]
        left_out = [cell for cell in cells if any(_drops(cut, cell, picked) for cut in study.cuts(budget))]
        if left_out == cells:
            left_out = []  # they were asked for
        return cls([cell for cell in cells if cell not in left_out], left_out, tuple(overrides))


def describe_cells(cells: list[Values], among: list[Values]) -> str:
    """Name some cells in few words: by the values of which all cells are among them, and the rest by name."""
    others = [cell for cell in among if cell not in cells]
    phrases, rest = [], cells
    for key in dict.fromkeys(key for cell in cells for key in cell):
        shared = [value_of(cell, key) for cell in others]
        whole = [value_of(cell, key) for cell in rest if key in cell and value_of(cell, key) not in shared]
        if whole and key not in ("model.name", "model._target_", "sweep.select"):
            phrases.append(f"{key}={','.join(dict.fromkeys(map(show, whole)))}")
            rest = [cell for cell in rest if value_of(cell, key) not in whole]
    models: dict[str, dict[str, None]] = {}
    for cell in rest:
        models.setdefault(_place(cell, others), {})[str(value_of(cell, "model"))] = None
    alike = grouped(models, lambda dataset: ", ".join(models[dataset]))
    return "; ".join([*phrases, *(f"{names} on {', '.join(datasets)}" for names, datasets in alike.items())])


def _place(cell: Values, others: list[Values]) -> str:
    """Name a cell's graph, with the values that set the cell apart from its model's `others` there."""
    keys = [key for key in cell if key not in ("model", "dataset", "sweep.select")]
    if "dataset" not in cell:
        return " ".join(f"{key}={show(cell[key])}" for key in keys)
    same = {"model": value_of(cell, "model"), "dataset": cell["dataset"]}
    siblings = [other for other in others if matches(other, same)]
    differing = [key for key in keys if any(sibling.get(key) != cell[key] for sibling in siblings)]
    return " ".join([cell["dataset"], *(f"{key}={show(cell[key])}" for key in differing)])


def _named(cells: list[Values], key: str, names: tuple[str, ...]) -> list[Values]:
    known = {str(value_of(cell, key)) for cell in cells if key in cell}
    if unknown := [name for name in names if name not in known]:
        raise UserError(f"This study has no {key} '{unknown[0]}'. {suggest(unknown[0], known)}")
    if not names:
        raise UserError(f"study.{key}s=[] leaves no cell. Name at least one.")
    return [cell for cell in cells if value_of(cell, key) in names]


def _drops(cut: Cut, cell: Values, picked: set[str]) -> bool:
    """A budget does not take away what the user picked."""
    others = (key for key in cut.only.keys() & cell.keys() - picked if value_of(cell, key) not in listed(cut.only[key]))
    return matches(cell, cut.where) and any(others)
