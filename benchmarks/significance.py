"""How often the test of significance takes the mark from a model that is equal to the rest, or behind them."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from statistics import fmean

import numpy as np
from scipy.special import softmax

from benchmarks import workloads
from benchmarks.measuring import Report
from hetero_bench.config import builtin
from hetero_bench.data.graph import Graph
from hetero_bench.data.splits import Splits, SplitSettings, random_splits
from hetero_bench.data.transforms import GraphSettings
from hetero_bench.reports.significance import Answers, p_against_best, reading_matrix
from hetero_bench.reports.statistics import ALPHA
from hetero_bench.training.hardware.machine import tuned_process
from hetero_bench.training.loop import Trainer
from hetero_bench.training.scoring.scores import SCORES, ScoreKey
from hetero_bench.training.settings import TrainSettings
from hetero_bench.training.task import Outcome, Replicate, Task

WIDTH, SIGNAL, WEAK_SIGNAL = 8, 2.1, 1.11  # of the simulated features; the weak ones cost about 15 points
SIMULATED = ((183, 10, 2), (183, 10, 14), (183, 3, 6), (2000, 10, 2), (2000, 2, 3))  # nodes, splits, models
RESEEDED, SEEDS = ("texas", "chameleon_filtered", "cora"), 12

Table = dict[str, Answers]


def loses_its_mark(table: Table, model: str = "0") -> bool:
    best = max(table, key=lambda name: fmean(table[name].scores.values()))
    return p_against_best(table, best).get(model, 1) < ALPHA


def simulated_table(
    random: np.random.Generator, nodes: int, splits: int, signals: list[float], score: ScoreKey = "accuracy"
) -> Table:
    """Nearest-mean classifiers of two classes, each on features of its own, fitted on overlapping splits."""
    labels = random.permutation(nodes) % 2
    members = random_splits(labels, SplitSettings(count=splits, seed=int(random.integers(2**31)))).members
    table = {}
    for model, signal in enumerate(signals):
        x = random.normal(size=(nodes, WIDTH))
        x[:, 0] += signal * labels
        probabilities = {}
        for split in members:
            means = np.stack([x[split.train & (labels == label)].mean(axis=0) for label in (0, 1)])
            probabilities[Replicate(split.index, 0)] = softmax(x @ means.T - (means**2).sum(axis=1) / 2, axis=1)
        masks = {split.index: split.test for split in members}
        table[str(model)] = Answers.of(probabilities, masks, labels, score, members[0].train.sum(), None)
    return table


def simulate(tables: int) -> None:
    report = Report("significance_simulated", ["Nodes, splits, models", "Score", "Equal", "Behind", "By points"])
    random = np.random.default_rng(0)
    cases: list[tuple[tuple[int, int, int], ScoreKey]] = [(shape, "accuracy") for shape in SIMULATED]
    cases += [(SIMULATED[0], score) for score in list(SCORES)[1:]]
    for (nodes, splits, models), score in cases:
        equal = [simulated_table(random, nodes, splits, [SIGNAL] * models, score) for _ in range(tables)]
        signals = [WEAK_SIGNAL, *[SIGNAL] * (models - 1)]
        unequal = [simulated_table(random, nodes, splits, signals, score) for _ in range(tables)]
        gap = fmean(fmean(table["1"].scores.values()) - fmean(table["0"].scores.values()) for table in unequal)
        rates = (f"{fmean(map(loses_its_mark, kind)):.1%}" for kind in (equal, unequal))
        report.add(f"{nodes:,}, {splits}, {models}", score, *rates, f"{100 * gap:.1f}")
    report.finish(f"The share of {tables} tables in which the first model loses its mark.")


def answers_of(outcomes: list[Outcome], graph: Graph, splits: Splits) -> Answers:
    probabilities = {Replicate(each.replicate.split, 0): softmax(each.logits, axis=1) for each in outcomes}
    masks = {split.index: split.test for split in splits.members}
    reads = reading_matrix(graph.edge_index, graph.num_nodes, "both", loops=True)
    return Answers.of(probabilities, masks, graph.y, "accuracy", splits.members[0].train.sum(), reads)


def train_gcn(graph: Graph, splits: Splits, seed: int, epochs: int, **model: int) -> Answers:
    settings = TrainSettings(epochs=epochs, device="cpu")
    task = Task.create(graph, splits, builtin.model_factory("gcn", **model), GraphSettings(), settings, seed=seed)
    with tuned_process(1, kernels=True):
        return answers_of(Trainer(task).train(tuple(task.replicates)), graph, splits)


def reseed() -> None:
    report = Report("significance_reseeded", ["Graph", "Two models", f"{SEEDS} models"])
    for name in RESEEDED:
        graph, splits = workloads.stored_graph(name)
        twins = {str(seed): train_gcn(graph, splits, seed, epochs=100, layers=2, hidden=16) for seed in range(SEEDS)}
        pairs = [loses_its_mark({a: twins[a], b: twins[b]}, a) for a, b in permutations(twins, 2)]
        together = [loses_its_mark(twins, seed) for seed in twins]
        report.add(name, f"{sum(pairs)} of {len(pairs)}", f"{sum(together)} of {SEEDS}")
    report.finish(f"How often a GCN loses its mark to itself under other seeds, on ten splits. {SEEDS} seeds each.")


def symmetric_tables(hubs: bool, tables: int, nodes: int = 1000, links: int = 3) -> Iterator[Table]:
    """Two GCNs on one graph, each with features of its own from the same distribution."""
    for seed in range(tables):
        random = np.random.default_rng(seed)
        labels = np.arange(nodes) % 2
        sources = np.arange(nodes).repeat(links)
        ranks = random.zipf(1.5, len(sources)) - 1 if hubs else random.integers(nodes, size=len(sources))
        classes = labels[sources] ^ (random.random(len(sources)) < 0.25)
        graph = Graph.create(
            np.zeros((nodes, 1)), labels, np.stack([sources, (2 * ranks + classes) % nodes]), directed=False
        )
        splits = random_splits(labels, SplitSettings(count=5, seed=seed))
        table = {}
        for model in range(2):
            x = random.normal(size=(nodes, WIDTH)).astype(np.float32)
            x[:, 0] += labels
            table[str(model)] = train_gcn(replace(graph, x=x), splits, model, epochs=50, layers=2, hidden=8)
        yield table


def symmetric(tables: int) -> None:
    report = Report("significance_symmetric", ["Degrees", "Loses its mark"])
    for name, hubs in {"even": False, "a few hubs": True}.items():
        lost = [loses_its_mark(table, model) for table in symmetric_tables(hubs, tables) for model in table]
        report.add(name, f"{fmean(lost):.1%}")
    report.finish(f"Of {tables} graphs of 1,000 nodes with five splits, the share in which a given GCN loses its mark.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=400)
    count = parser.parse_args().tables
    simulate(count)
    reseed()
    symmetric(count // 2)
