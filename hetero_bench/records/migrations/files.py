import json
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from hetero_bench.base.files import write_text
from hetero_bench.data.own.preparation import Preparation
from hetero_bench.data.own.settings import Settings
from hetero_bench.records.formats import Record
from hetero_bench.records.spreadsheet import as_text


def upgrade_result(values: Record) -> Record:
    """Up to 0.3.0, a sweep went past the trials whose workers crashed, and counted them as `lost`."""
    sweep = values.get("sweep")
    return values | {"has_open_trials": isinstance(sweep, dict) and bool(sweep.get("lost"))}


def predates_general(line: str | None) -> bool:
    """Up to 0.2.0, a result had no `line`, and there was no general recipe."""
    return line is None


def is_of_multirun(varied: list[str], folder: Path) -> bool:
    """Up to 0.2.0, a result had no `varied`, so only the name of the folder above it tells."""
    return bool(varied) or folder.parent.name.endswith("_multirun")


def command_time(commanded: float | None, started: float, multirun_started: float | None) -> float:
    """Earlier releases did not record when a command was given, so the start of its first job stands in."""
    return commanded or (started if multirun_started is None else multirun_started)


def upgrade_trial(row: dict[str, str]) -> dict[str, str]:
    """Format 1 of trials.csv escaped no text."""
    return {key: as_text(cell) for key, cell in row.items()} if row["format"] == "1" else row


def upgrade_row(arrays: dict[str, np.ndarray], as_written: bool) -> dict[str, np.ndarray]:
    """Earlier releases noted neither the other rows of a stack, nor whether a user's class ran as written."""
    return {"stack": np.empty(0), "as_written": np.array(as_written)} | arrays


def upgrade_generation(description: Record, as_written: bool) -> Record:
    """Earlier releases did not note whether a sweep ran a user's class as written, so any job may go on with it."""
    return {"as_written": as_written} | description


def predates_directions(description: Record) -> bool:
    """Up to 0.3.0, `sweep=model` searched the edges' direction only where the model's file listed it."""
    return "as_written" not in description


def lacks_intervals(study: Record) -> bool:
    """A study's summary without `command` is of a release whose verdicts compared bare means."""
    return "command" not in study


def is_outdated_run(run_format: str | None) -> bool:
    """An MLflow run of format 1 has no link to its trials, and holds the requirements that `forbid_index` mends."""
    return run_format == "1"


def code_pages(dataset: Mapping[str, Any]) -> tuple[str, ...]:
    """Up to 0.2.0, a saved model read every text file that was not Unicode as Western."""
    encoding = dataset.get("encoding", "cp1252")
    return (encoding,) if encoding else ()


def stored_folder(named_with_paths: Path, named_without: Path) -> Path:
    """0.1.0 named sweeps and finished stacks after the paths of the user's files too."""
    return named_with_paths if named_with_paths.exists() else named_without


def upgrade_model(description: Record) -> Record:
    """Format 1 had one rarer class for all replicates, and no seeds or checksums."""
    if description["format"] > 1:
        return description
    shared = {"rare_class": description["rare_class"]} if "rare_class" in description else {}
    return description | {
        "replicates": [replicate | shared for replicate in description["replicates"]],
        "pieces": {name: piece | {"seed": None} for name, piece in description["pieces"].items()},
        "checksums": None,
    }


def upgrade_class(model: Record) -> Record:
    """Up to 0.3.0, a user's class had no `adapter`, and was taken verbatim."""
    return {"adapter": {"verbatim": "as_begun"}} | model if model.get("convention") else model


def with_formats(description: Record) -> Record:
    """Up to 0.3.0, a model kept only the order of its dates, and took a doubtful point for a decimal one."""
    description = deepcopy(description)
    preparation = description["preparation"]
    for rule in (rule for rule in preparation["rules"] if "format" not in rule):
        order = {True: "%d", False: "%m", None: ""}[rule.pop("day_first", None)]
        order = "%y" if rule.pop("year_first", False) else order
        rule["format"] = "en_US" if rule["kind"] == "number" else order
    if (edges := preparation.get("edges")) and "formats" not in edges:
        order = edges.pop("date_order")
        edges["formats"] = dict.fromkeys(edges["numbers"], "en_US") | ({edges["time"]: f"%{order[0]}"} if order else {})
    return description


def forbid_index(requirements: Path) -> None:
    """Up to 0.3.0, a saved model let pip ask an index for this package."""
    if requirements.is_file() and (text := requirements.read_text()).startswith("hetero-bench>="):
        write_text(requirements, f"--no-index\n{text}")


def possible_seeds(seed: int | None) -> list[int]:
    """Format 1 stored no seed, so its model can be trusted only if any two give the same answers."""
    return [0, 1] if seed is None else [seed]


def moment_of(stored: np.ndarray, dataset: Mapping[str, Any], preparation: Preparation) -> np.ndarray:
    """Up to 0.3.0, a saved model did not store when its graph stood so, and only its dataset.as_of tells."""
    if not np.isnan(stored) or dataset.get("as_of") is None:
        return stored
    from hetero_bench.data.own.cells.reading import read_moment  # and so pandas

    rules = preparation.edges
    kind, known = "date" if rules.has_dates else "number", rules.formats.get(rules.time or "", "")
    return np.array(read_moment(str(dataset["as_of"]), kind, known, Settings(dates=dataset.get("dates"))))


def upgrade_graph(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Format 1 padded all ids to the longest, and knew a node by its id alone. Edges had no values at first."""
    arrays = {"edge_values": np.array(""), "moment": np.array(np.nan)} | arrays
    if arrays["ids"].dtype.kind != "U":
        return arrays
    nodes = len(arrays["ids"])
    return arrays | {
        "ids": np.frombuffer(json.dumps(arrays["ids"].tolist()).encode(), np.uint8),
        "file_order": np.arange(nodes),
        "signatures": np.full(nodes, np.nan),
    }
