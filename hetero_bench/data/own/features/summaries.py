"""Give the nodes columns that sum up their rows of the edge table, such as `amount: sum received`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hetero_bench.base.errors import UserError, listing, suggest
from hetero_bench.data import edges
from hetero_bench.data.leaks import mistakes_of_a_threshold, newest_are_one_class, repeats_label
from hetero_bench.data.own.features.encoding import FAR_OUTSIDE
from hetero_bench.data.own.formats.table import folded
from hetero_bench.data.own.layout.columns import COUNTS
from hetero_bench.data.own.layout.edge_columns import EdgeValues
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.preparation import Preparation, Rule
from hetero_bench.data.own.settings import Alarming, Chosen, Settings

SIDES, POOLED, NEWEST = ("sent", "received"), "in all", "age of newest"
MANY_REPEATS = 0.05  # of the rows. Fewer are taken for accidents of the export
MOST_NUMBERS = 8  # more are a vector, of which each node gets only the mean
# A summary with fewer mistakes has seen the outcome. Before a stated moment, a mere habit may come near that.
HINDSIGHT, HINDSIGHT_AS_OF = 0.25, 0.05


class Summary(NamedTuple):
    column: str  # of the edges
    words: str
    values: np.ndarray  # for each node; NaN if it has none, as for the mean of no rows
    of_all_time: np.ndarray | None = None  # its counterpart, if it tells of recent rows

    @property
    def name(self) -> str:
        return f"{self.column}: {self.words}"

    def is_among(self, names: set[str]) -> bool:
        return folded(self.column) in names or folded(self.name) in names


@dataclass(frozen=True, eq=False)
class Summaries:
    edge_index: np.ndarray  # with a column for each row of `values`
    values: EdgeValues
    num_nodes: int
    num_listed: int  # the nodes after those are of the other kind

    def choose(
        self, parts: Parts, y: np.ndarray, settings: Settings, is_whole: bool
    ) -> tuple[list[Rule], np.ndarray, list[str]]:
        """Return the summaries' rules, their features, and the columns of the edges that give the label away.

        Unless the graph `is_whole`, it may lack a summary that dataset.ignore names, as its windows are shorter.
        """
        rules, features, seen = [], [], set[bytes]()
        summaries = list(self._all()) if self._are_wanted(parts) else []
        names = [summary.name for summary in summaries]
        for summary in summaries:
            if summary.is_among(parts.ignored):
                continue
            if is_whole and not summary.is_among(parts.kept):
                self._refuse_hindsight(summary, y, parts, settings)
            tamed = _signed_log(summary.values)
            known = tamed[~np.isnan(tamed)]
            if len(known) and np.ptp(known) and (content := tamed.tobytes()) not in seen:
                seen.add(content)
                mean, scale = float(known.mean(dtype=float)), float(known.std(dtype=float))
                low, high = known.min().item(), known.max().item()
                rules.append(Rule(summary.name, "summary", 1, [mean], mean, scale, low, high))
                features.append(_scaled(rules[-1], tamed))
        unknown = [name for name in parts.ignored - set(map(folded, names)) if ": " in name]
        if unknown and is_whole:
            raise UserError(f"dataset.ignore={unknown[0]} is no summary of the edges. {suggest(unknown[0], names)}")
        if rules:
            columns = listing(list(dict.fromkeys(rule.column.partition(": ")[0] for rule in rules)))
            note = f"{len(rules)} summaries of each node's edges are features (dataset.ignore leaves them out)"
            parts.notes.append(Chosen(f"{note}: {columns}."))
        copies = self._copies(summaries, y, parts)
        if not self.values.rules.has_sides:  # a column may tell of one end, which pooling blurs
            for end in (0, 1):
                copies += self._copies(self._from(end)._of_columns(POOLED, {}), y, parts)
        return rules, self._side_by_side(features), list(dict.fromkeys(copies))

    def figures(self, rules: list[Rule]) -> dict[str, np.ndarray]:
        wanted = {rule.column for rule in rules}
        return {summary.name: summary.values for summary in (self._all() if rules else ()) if summary.name in wanted}

    def encode(self, rules: list[Rule], figures: dict[str, np.ndarray], notes: list[str]) -> np.ndarray:
        features, outside = [], []
        for rule in rules:
            tamed, span = _signed_log(figures[rule.column]), rule.high - rule.low
            if count := np.count_nonzero((tamed < rule.low - span) | (tamed > rule.high + span)):
                outside.append(f"{rule.column} ({count:,} nodes)")
            features.append(_scaled(rule, tamed))
        if outside:
            notes.append(Alarming(f"{FAR_OUTSIDE}: {listing(outside)}."))
        return self._side_by_side(features)

    def rows(self, preparation: Preparation) -> np.ndarray | None:
        """Return the edges as they were listed, unless their repeats are taken for accidents."""
        return self.edge_index if preparation.summaries or preparation.edges.time else None

    @property
    def births(self) -> np.ndarray | None:
        if self.values.times is None:
            return None
        return np.fmin(*(self._extreme(np.fmin, end, self.values.times) for end in self.edge_index))

    @cached_property
    def num_distinct(self) -> int:
        return edges.distinct(self.edge_index, self.num_nodes).shape[1]

    @cached_property
    def is_mirrored(self) -> bool:
        """The rows must list each edge both ways, with the same values."""
        if not edges.Edges(self.edge_index).is_mirrored(self.num_nodes):
            return False
        for values in (np.ones(self.edge_index.shape[1]), *self.values.numbers.values()):
            sent, received = (np.bincount(end, np.nan_to_num(values), self.num_nodes) for end in self.edge_index)
            if not np.allclose(sent, received, rtol=edges.SAME_WEIGHT, atol=0):
                return False
        return True

    def _are_wanted(self, parts: Parts) -> bool:
        rules, rows = self.values.rules, self.edge_index.shape[1]
        has_time = rules.time is not None and folded(rules.time) not in parts.ignored
        if rules.numbers or rules.categories or has_time or rules.listed_end is not None:
            return True
        repeats = rows - self.num_distinct
        return parts.repeats_count and repeats > 1 and repeats >= MANY_REPEATS * rows

    def _refuse_hindsight(self, summary: Summary, y: np.ndarray, parts: Parts, settings: Settings) -> None:
        """Refuse recent rows that all but give the label, unless the classes differ as clearly at any time."""
        time = self.values.rules.time
        if summary.of_all_time is None or time is None or folded(time) in parts.kept:
            return
        if settings.as_of and summary.words.startswith(NEWEST) and newest_are_one_class(summary.values, y):
            raise UserError(
                f"All nodes with an edge at {settings.as_of} have one label, so those edges seem part of the outcome.",
                f"Set dataset.as_of to the day or step before, or add 'dataset.keep={time}' if they are not.",
                "dataset.as_of",
            )
        mistakes = mistakes_of_a_threshold(summary.values, y)
        if mistakes > (HINDSIGHT if settings.as_of is None else HINDSIGHT_AS_OF):
            return
        has_rows = np.bincount(self.edge_index.ravel(), minlength=self.num_nodes) > 0
        if 2 * mistakes < mistakes_of_a_threshold(summary.of_all_time, np.where(has_rows, y, -1)):
            raise UserError(
                f"'{summary.name}' all but gives the label, so the edges seem to cover the time of the outcome.",
                f"Set dataset.as_of to a moment before that time, or add 'dataset.keep={time}' if they do end before.",
                "dataset.as_of",
            )

    def _copies(self, summaries: Iterable[Summary], y: np.ndarray, parts: Parts) -> list[str]:
        giveaways = Counter(
            (summary.column, summary.words.endswith(SIDES[0]))
            for summary in summaries
            if not summary.is_among(parts.ignored | parts.kept) and self._gives_away(summary, y)
        )
        # Among many kinds of edge and many classes, a few kinds may well belong to certain classes.
        fewest = {name: min(len(kinds), int(y.max()) + 1) // 2 for name, kinds in self.values.rules.categories.items()}
        return [column for (column, _), count in giveaways.items() if count >= fewest.get(column, 0)]

    def _gives_away(self, summary: Summary, y: np.ndarray) -> bool:
        """A category gives the label away too if the nodes of one class have it at all, and no others."""
        if summary.column in self.values.categories:
            return repeats_label(np.ceil(summary.values), y)
        return summary.column in self.values.numbers and repeats_label(summary.values, y)

    def _side_by_side(self, features: list[np.ndarray]) -> np.ndarray:
        return np.stack(features, axis=1) if features else np.zeros((self.num_nodes, 0), dtype=np.float32)

    def _all(self) -> Iterator[Summary]:
        rules, is_listed = self.values.rules, np.arange(self.num_nodes) < self.num_listed
        if not rules.has_sides:
            yield from self._pooled()._of_sources(POOLED)
            return
        for end, side in enumerate(SIDES):
            for summary in self._from(end)._of_sources(side):
                if rules.listed_end is not None:
                    summary.values[is_listed != (end == rules.listed_end)] = np.nan
                yield summary
        if rules.listed_end is not None:
            yield Summary("kind of node", "listed", is_listed.astype(float))

    def _from(self, end: int) -> "Summaries":
        return replace(self, edge_index=self.edge_index[::-1]) if end else self

    def _pooled(self) -> "Summaries":
        if self.is_mirrored:
            return self
        values, is_pair = self.values, self.edge_index[0] != self.edge_index[1]

        def doubled(rows: np.ndarray) -> np.ndarray:
            return np.concatenate([rows, rows[is_pair]])

        values = replace(
            values,
            numbers={name: doubled(rows) for name, rows in values.numbers.items()},
            categories={name: doubled(rows) for name, rows in values.categories.items()},
            times=None if values.times is None else doubled(values.times),
        )
        return replace(self, edge_index=np.hstack([self.edge_index, self.edge_index[::-1, is_pair]]), values=values)

    def _of_sources(self, side: str) -> Iterator[Summary]:
        values, rules, nodes = self.values, self.values.rules, self.edge_index[0]
        count = self._sum(nodes)
        yield Summary(COUNTS, f"count {side}", count.copy())
        yield from self._partners(side)
        windows = {}
        if values.times is not None and rules.time:
            ages = (values.now or 0) - values.times
            windows = {name: ages < length for name, length in rules.windows.items()}
            yield Summary(rules.time, f"moments {side}", self._distinct(nodes, ages))
            yield Summary(rules.time, f"{NEWEST} {side}", self._extreme(np.fmin, nodes, ages), count)
            yield Summary(rules.time, f"age of oldest {side}", self._extreme(np.fmax, nodes, ages))
            for name, is_recent in windows.items():
                yield Summary(rules.time, f"count {side} in {name}", self._sum(nodes[is_recent]), count)
        yield from self._of_columns(side, windows)

    def _of_columns(self, side: str, windows: dict[str, np.ndarray]) -> Iterator[Summary]:
        values, rules, nodes = self.values, self.values.rules, self.edge_index[0]
        count = self._sum(nodes)
        for column, numbers in values.numbers.items():
            filled = np.nan_to_num(numbers)
            total = self._sum(nodes, filled)
            yield Summary(column, f"mean {side}", _ratio(total, self._sum(nodes[~np.isnan(numbers)])))
            if len(values.numbers) <= MOST_NUMBERS:
                yield Summary(column, f"sum {side}", total.copy())
                yield Summary(column, f"least {side}", self._extreme(np.fmin, nodes, numbers))
                yield Summary(column, f"greatest {side}", self._extreme(np.fmax, nodes, numbers))
                for name, is_recent in windows.items():
                    recent = self._sum(nodes[is_recent], filled[is_recent])
                    yield Summary(column, f"sum {side} in {name}", recent, total)
        for column, places in values.categories.items():
            for place, category in enumerate(rules.categories[column]):
                yield Summary(column, f"share of {category} {side}", _ratio(self._sum(nodes[places == place]), count))

    def _partners(self, side: str) -> Iterator[Summary]:
        pairs = edges.distinct(self.edge_index, self.num_nodes)
        partners = self._sum(pairs[0])
        yield Summary(COUNTS, f"partners {side}", partners.copy())
        there, back = edges.codes(pairs, self.num_nodes), np.sort(edges.codes(pairs[::-1], self.num_nodes))
        is_answered = np.append(back, -1)[np.searchsorted(back, there)] == there
        yield Summary(COUNTS, f"share answered {side}", _ratio(self._sum(pairs[0][is_answered]), partners))

    def _sum(self, nodes: np.ndarray, numbers: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(nodes, numbers, self.num_nodes).astype(float)

    def _extreme(self, choose: np.ufunc, nodes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        extremes = np.full(self.num_nodes, np.nan)
        choose.at(extremes, nodes, numbers)
        return extremes

    def _distinct(self, nodes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        is_known = ~np.isnan(numbers)
        distinct, ranks = np.unique(numbers[is_known], return_inverse=True)
        return self._sum(edges.distinct(np.stack([nodes[is_known], ranks]), max(1, len(distinct)))[0])


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)


def _signed_log(values: np.ndarray) -> np.ndarray:
    return (np.sign(values) * np.log1p(np.abs(values))).astype(np.float32)


def _scaled(rule: Rule, tamed: np.ndarray) -> np.ndarray:
    """A gap gets the mean."""
    return np.nan_to_num((tamed.astype(float) - rule.mean) / rule.scale).astype(np.float32)
