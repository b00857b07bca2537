"""Sum up a result in a few lines. Scores are fractions in files and percentages here."""

import shlex
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from hetero_bench.base.errors import listing
from hetero_bench.base.terminal import aligned, count, duration, note, warn
from hetero_bench.config.recipes import Published
from hetero_bench.data.own.preparation import ReadColumn
from hetero_bench.data.own.settings import Alarming
from hetero_bench.records.caveats import has_fallback_recipe, has_recipe_from_test, published_beside
from hetero_bench.records.result import Classes, ClassScores, Dataset, GraphResult, MeanScore, Result, SplitsUsed, Sweep
from hetero_bench.records.trials import describe_point
from hetero_bench.training.scoring.scores import ACCURACY, SCORES, for_rare_classes

Fact = tuple[str, str]

MOST_CLASSES, MOST_COLUMNS = 12, 20
NO_BETTER, MATTERS = 0.002, 0.01  # a lead in the score, and a rise of the loss
KEY_MATTERS = 0.1  # from this share of a sweep's importance

METRIC_NAMES = {
    "nic": "NIC",
    "nic_no_loops": "NIC without self-loops",
    "h_neighbor": "H_neighbor",
    "h_neighbor_by_class": "H_neighbor by class",
    "h_neighbor_as_published": "H_neighbor as published",
    "h_edge": "Edge homophily",
    "h_node": "Node homophily",
    "h_adjusted": "Adjusted homophily",
    "h_class": "Class-insensitive homophily",
    "label_informativeness": "Label informativeness",
}


def graph_size(dataset: Dataset) -> str:
    return f"{count(dataset.nodes, 'node')}, {count(dataset.edges, 'edge')}, {count(dataset.classes, 'class')}"


def show_reading(columns: list[ReadColumn], notes: list[str]) -> None:
    """Show how a user's files were read: a table of their first columns, and then the notes."""
    rows = [["Table", "Column", "Role", "Format", "Least", "Greatest"]]
    for table, of_table in groupby(columns, lambda column: column.table):
        listed = list(of_table)
        for column in listed[:MOST_COLUMNS]:
            ends = (f"{end:.10g}" if isinstance(end, float) else end or "" for end in (column.least, column.greatest))
            rows.append([table, listing([column.name]), column.role, column.format, *ends])
        if len(listed) > MOST_COLUMNS:
            rows.append([table, f"{len(listed) - MOST_COLUMNS:,} more", "", "", "", ""])
    if columns:
        note("\n".join(aligned(rows)))
    for line in notes:
        if isinstance(line, Alarming):
            warn(line)
        else:
            note(f"note: {line}")


def metric_rows(result: GraphResult) -> Iterator[Fact]:
    metrics, dataset = result.graph_metrics, result.dataset
    for key, name in METRIC_NAMES.items():
        yield name, _decimals(getattr(metrics, key))
    for label, row in zip(dataset.labels, metrics.compatibility, strict=True):
        yield f"Neighbours of class {label}", _decimals(row)
    if dataset.map_bound:
        yield "MAP bound", f"{dataset.map_bound:.1%} from a node's own features"
    yield "Fingerprint", dataset.fingerprint


def result_rows(result: Result) -> Iterator[Fact]:
    score, metrics = SCORES[result.score].name, result.graph_metrics
    yield f"Test {score}", f"{percent(result.test)} over {_replicates(result)}"
    yield from _backtest_rows(result, score)
    if result.test_without_twins:
        without = percent(result.test_without_twins)
        yield "Without twins", f"{without} on the test nodes that have no duplicate in training"
    yield f"Validation {score}", percent(result.val) + (", cross-fitted" if result.members else "")
    if result.classes:
        yield from _class_rows(result, result.classes)
    if published := published_beside(result):
        quoted = ", which quotes it from other work" if published.quoted else ""
        yield "Published", f"{percent(published)} in {published.paper}{quoted}"
    changed = result.recipe.changed if result.recipe.name != "none" else []
    if result.members:
        yield from _member_rows(result)
    else:
        yield "Recipe", result.recipe.name + (f", with changed {', '.join(changed)}" if changed else "")
    if result.call and not (result.sweep or result.search):
        yield "Built as", result.call
    if has_recipe_from_test(result):
        yield "Caution", "the authors chose this recipe on test data, which flatters the score"
    if result.winner_of:
        yield "Tuning", f"starts from the winner of {count(result.winner_of, 'trial')}"
    elif has_fallback_recipe(result) and not (result.search or result.members):
        yield "Tuning", "untuned: no recipe was chosen for this model on this graph. sweep=model tunes it"
    if result.sweep:
        yield from _sweep_rows(result, result.sweep)
    yield "Splits", _splits(result.split)
    if result.dataset.chosen:
        yield "Chosen for you", "\n".join(result.dataset.chosen)
    if result.settings.get("dataset.relations") == "geom-gcn/cornell":
        yield "Data", "the papers' old file, with Texas's features and labels; dataset=cornell_corrected is today's"
    if metrics.h_edge is None:
        yield "Graph", "no edge joins two labelled nodes, so NIC and H_neighbor say nothing"
    else:
        yield "Graph", f"NIC {_decimals(metrics.nic)}, H_neighbor {_decimals(metrics.h_neighbor)}"
    cost = f"{duration(result.environment.seconds)} on {result.environment.device}"
    if result.parameters and result.environment.epoch_seconds:
        seconds = result.environment.epoch_seconds
        epoch = f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:,.1f} s"
        cost += f"; {count(result.parameters, 'parameter')}, {epoch} per epoch"
    yield "Time", cost
    if told := result.environment.acceleration:
        yield "Made faster", ", ".join(told.faster) or "nothing"
        if told.slow:
            yield "Runs as written", "\n".join(told.slow)


def _backtest_rows(result: Result, score: str) -> Iterator[Fact]:
    if result.no_backtest:
        yield "Backtest", f"none. {result.no_backtest}"
    if not (backtest := result.backtest):
        return
    nodes = f"the {count(backtest.nodes, 'node')} that came after {backtest.cut_off}, up to {backtest.until}"
    if result.split.name == "time":
        yield "Tested on", f"{nodes}, which the models had not seen"
    else:
        yield f"Backtest {score}", f"{percent(backtest)} on {nodes}"
        if backtest.majority is not None:
            yield "Backtest's baseline", f"{_share(backtest.majority)}, from always answering the largest class"
        yield "Which to believe", "the test score for unlabelled nodes of today's graph, the backtest for nodes to come"


def majority_warning(result: Result) -> str | None:
    classes, val = result.classes, result.val.mean
    if classes is None or val is None or classes.majority_val is None:
        return None
    advice = "model=auto"
    if result.score == ACCURACY.key:
        advice = f"dataset.score={for_rare_classes(len(classes.scores)).key}"
    advice = f"Try {advice}, or train.class_weight=balanced."
    if val <= classes.majority_val + NO_BETTER:
        return f"On validation, this model is no better than always answering the majority class. {advice}"
    never = [name for name, scores in zip(result.dataset.labels, classes.scores, strict=True) if scores.recall == 0]
    return f"This model finds no test node of {listing(never)}. {advice}" if never else None


def _class_rows(result: Result, classes: Classes) -> Iterator[Fact]:
    labels = result.dataset.labels
    yield "Majority baseline", f"{_share(classes.majority_test)} on test, from always answering the largest class"
    for name, scores in list(zip(labels, classes.scores, strict=True))[:MOST_CLASSES]:
        yield f"Class {name}", _class_scores(scores)
    if len(labels) > MOST_CLASSES:
        yield "Other classes", f"{len(labels) - MOST_CLASSES:,} more are in result.json"
    if classes.at_threshold and classes.rare_class is not None:
        rule = f"{labels[classes.rare_class]} from a probability of {classes.threshold:.2f}, chosen on validation"
        if classes.at_threshold != classes.scores[classes.rare_class]:
            rule += f", would give {_class_scores(classes.at_threshold)}"
        yield "Threshold", rule


def _class_scores(scores: ClassScores) -> str:
    return f"precision {_share(scores.precision)}, recall {_share(scores.recall)}, F1 {_share(scores.f1)}"


def _member_rows(result: Result) -> Iterator[Fact]:
    words = {each.name: result.settings.get(f"model.members.{each.name}.about") or each.name for each in result.members}
    width = max(map(len, words.values()))
    lines = []
    for member in sorted(result.members, key=lambda member: -member.weight):
        standing = f"{member.weight:4.0%}, validation {_share(member.val)}"
        if member.left_out:
            standing = f"left out: {member.left_out}"
        lines.append(f"{words[member.name]:{width}}  {standing}")
    if result.classes:
        lines.append(f"always answering the largest class has {_share(result.classes.majority_val)} on validation")
    yield "Members' weights", "\n".join(lines)
    share = sum(member.weight for member in result.members if member.uses_graph)
    aware = max((member.val or 0 for member in result.members if member.uses_graph), default=None)
    blind = max((member.val or 0 for member in result.members if member.uses_graph is False), default=None)
    comparison = f"the best of them has {_share(aware)} on validation, and the best of the others {_share(blind)}"
    if result.dataset.summaries:
        comparison += ", which still read the summaries of the edges"
    yield "The graph", f"members that read it have {share:.0%} of the weight; {comparison}"
    for side, label in {"own": "A node's own columns", "neighbors": "Its neighbours' columns"}.items():
        rises = sorted(((getattr(each, side), each.column) for each in result.importance), reverse=True)
        matter = [f"{column} +{rise:.0%}" for rise, column in rises[:MOST_CLASSES] if rise >= MATTERS]
        if rises:
            yield label, f"{', '.join(matter)} in validation loss when shuffled" if matter else "none matters"


def _share(value: float | None) -> str:
    return "none" if value is None else f"{100 * value:.1f}"


def percent(score: MeanScore | Published) -> str:
    if score.mean is None:
        return "none"
    return f"{100 * score.mean:.2f}" + ("" if score.std is None else f" ± {100 * score.std:.2f}")


def _sweep_rows(result: Result, sweep: Sweep) -> Iterator[Fact]:
    states = ", ".join(f"{number:,} {state}" for state, number in sweep.counts.items() if number)
    searches = f", in a search for each of {sweep.searches} splits" if sweep.searches > 1 else ""
    yield "Trials", f"{states or 'none finished'} of {sweep.planned:,}{searches}"
    if sweep.best is not None:
        yield "Best", describe_point(sweep.best)
    if sweep.best_by_split:
        points = count(len({repr(point) for point in sweep.best_by_split.values()}), "point")
        yield "Selection", f"each split chose its own winner ({points} in all), and the scores are theirs"
    elif result.is_tuned_on_all_splits:
        yield "Selection", "one winner for all splits, as in the papers (sweep.select=shared)"
    if len(sweep.importance) > 1:
        mattered = [f"{key} {share:.0%}" for key, share in sweep.importance.items() if share >= KEY_MATTERS]
        yield "Keys that mattered", ", ".join(mattered) or "none stands out"
    if sweep.widen:
        yield "Still rising", f"at an end of its range; to search further, add {shlex.join(sweep.widen)}"
    yield "Study", sweep.study


def _replicates(result: Result) -> str:
    splits, rows = len(result.split.indices), result.replicates
    text = f"{count(splits, 'split')} × {count(result.settings['train.seeds'], 'seed')}"
    if splits < result.split.available:
        text += f" (partial: {splits} of {result.split.available} splits)"
    if lost := Counter(row.state for row in rows if row.state != "complete"):
        causes = ", ".join(f"{number} {state}" for state, number in lost.items())
        text += f" (only {len(rows) - lost.total()} of {len(rows)} replicates count: {causes})"
    return text


def _splits(splits: SplitsUsed) -> str:
    parts = []
    for part in ("train", "val", "test", "unused"):
        sizes = [getattr(sizes, part) for sizes in splits.sizes]
        low, high = min(sizes), max(sizes)
        if high:
            parts.append(f"{low:,} {part}" if low == high else f"{low:,} to {high:,} {part}")
    return f"{splits.name}: {', '.join(parts)}"


def _decimals(value: float | list[float | None] | None) -> str:
    if isinstance(value, list):
        return " ".join(map(_decimals, value))
    return "undefined" if value is None else f"{value:.3f}"
