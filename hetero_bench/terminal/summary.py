"""A result in a few lines. Scores are fractions in files and percentages here."""

from collections import Counter
from collections.abc import Iterator

from hetero_bench.records.formats import Record
from hetero_bench.records.trials import describe_point
from hetero_bench.terminal import count, duration, note

Row = tuple[str, str]

SCORE_NAMES = {"accuracy": "accuracy", "roc_auc": "ROC AUC"}
METRIC_NAMES = {
    "nic": "NIC",
    "nic_no_loops": "NIC without self-loops",
    "h_neighbor": "H_neighbor",
    "h_neighbor_by_class": "H_neighbor by class",
    "h_edge": "Edge homophily",
    "h_node": "Node homophily",
    "h_adjusted": "Adjusted homophily",
    "h_class": "Class-insensitive homophily",
    "label_informativeness": "Label informativeness",
}


def graph_size(record: Record) -> str:
    dataset = record["dataset"]
    sizes = {"node": dataset["nodes"], "edge": dataset["edges"], "class": dataset["classes"]}
    return ", ".join(count(number, noun) for noun, number in sizes.items())


def class_names(record: Record) -> list[str]:
    return record["dataset"].get("class_names") or list(map(str, range(record["dataset"]["classes"])))


def show_notes(record: Record) -> None:
    """What reading the user's files left out, filled in or counted."""
    for line in record["dataset"].get("notes", []):
        note(f"note: {line}")


def metric_rows(record: Record) -> Iterator[Row]:
    metrics = record["graph_metrics"]
    for key, name in METRIC_NAMES.items():
        yield name, _decimals(metrics[key])
    for label, row in zip(class_names(record), metrics["compatibility"], strict=True):
        yield f"Neighbours of class {label}", _decimals(row)
    if bound := record["dataset"].get("map_bound"):
        yield "MAP bound", f"{bound:.1%} from a node's own features"
    yield "Fingerprint", record["dataset"]["fingerprint"]


def result_rows(record: Record) -> Iterator[Row]:
    score, metrics = SCORE_NAMES[record["score"]], record["graph_metrics"]
    yield f"Test {score}", f"{percent(record['test'])} over {_replicates(record)}"
    yield f"Validation {score}", percent(record["val"])
    if published := record["published"]:
        quoted = ", which quotes it from other work" if published["quoted"] else ""
        yield "Published", f"{percent(published)} in {published['paper']}{quoted}"
    changed = record["recipe"]["changed"] if record["recipe"]["name"] != "none" else []
    yield "Recipe", record["recipe"]["name"] + (f", with changed {', '.join(changed)}" if changed else "")
    if sweep := record.get("sweep"):
        states = ", ".join(f"{sweep[state]} {state}" for state in ("complete", "pruned", "failed") if sweep[state])
        yield "Trials", f"{states or 'none finished'} of {sweep['planned']}"
        for split, point in sweep.get("best_by_split", {}).items():
            yield f"Best on split {split}", describe_point(point)
        if sweep["best"] is not None and "best_by_split" not in sweep:
            yield "Best", describe_point(sweep["best"])
        yield "Study", sweep["study"]
    yield "Splits", _splits(record["split"])
    yield "Graph", f"NIC {_decimals(metrics['nic'])}, H_neighbor {_decimals(metrics['h_neighbor'])}"
    yield "Time", f"{duration(record['environment']['seconds'])} on {record['environment']['device']}"


def percent(score: Record) -> str:
    if score["mean"] is None:
        return "none"
    return f"{100 * score['mean']:.2f}" + ("" if score["std"] is None else f" ± {100 * score['std']:.2f}")


def _replicates(record: Record) -> str:
    split, rows = record["split"], record["replicates"]
    text = f"{count(len(split['indices']), 'split')} × {count(record['config']['train']['seeds'], 'seed')}"
    if len(split["indices"]) < split["available"]:
        text += f" (partial: {len(split['indices'])} of {split['available']} splits)"
    if lost := Counter(row["state"] for row in rows if row["state"] != "complete"):
        causes = ", ".join(f"{number} {state}" for state, number in lost.items())
        text += f" (only {len(rows) - lost.total()} of {len(rows)} replicates count: {causes})"
    return text


def _splits(split: Record) -> str:
    parts = []
    for part in split["sizes"][0]:
        low, high = (extreme(sizes[part] for sizes in split["sizes"]) for extreme in (min, max))
        if high:
            parts.append(f"{low:,} {part}" if low == high else f"{low:,} to {high:,} {part}")
    return f"{split['name']}: {', '.join(parts)}"


def _decimals(value: float | list[float | None] | None) -> str:
    if isinstance(value, list):
        return " ".join(map(_decimals, value))
    return "undefined" if value is None else f"{value:.3f}"
