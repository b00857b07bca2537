"""What the trainer is given, and what it gives back. Test labels are in neither."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from hetero_bench.base.bounds import limit_trainings
from hetero_bench.base.errors import UserError
from hetero_bench.data import relations
from hetero_bench.data.edges import Edges
from hetero_bench.data.graph import Features, Graph, Size, rarer
from hetero_bench.data.splits import Splits
from hetero_bench.data.transforms import GraphSettings, model_inputs
from hetero_bench.training.scoring.labeled import Labeled
from hetero_bench.training.scoring.scores import ACCURACY, SCORES, Score, ScoreKey
from hetero_bench.training.settings import TrainSettings
from hetero_bench.training.traits import ModelFactory, Traits

StoredRelations = Callable[[relations.Embedding], np.ndarray | None]


class Replicate(NamedTuple):
    split: int
    seed: int


Stack = tuple[Replicate, ...]


@dataclass(frozen=True)
class Variant:
    """The rows of one stack may differ in these. Their models may differ only in their rates of dropout."""

    model: ModelFactory
    lr: float
    weight_decay: float
    apart: bool = False  # on a CPU, the row is then updated by itself, and so rounds alike beside any other rows


@dataclass(frozen=True, eq=False)
class Task:
    """`train` and `val` are keyed by split index. `model` builds one replicate from its input and output widths."""

    x: Features
    edge_index: np.ndarray
    num_classes: int
    train: Mapping[int, Labeled]
    val: Mapping[int, Labeled]
    score: ScoreKey
    model: ModelFactory
    settings: TrainSettings
    seed: int
    is_users: bool = False  # whether the graph came from the user's files
    ties_by_loss: bool = False  # a benchmark keeps the papers' rule, under which the first of equal epochs counts
    summaries: int = 0  # how many of the last features sum up a node's edges
    edge_weight: np.ndarray | None = None
    edge_attr: np.ndarray | None = None
    trained_on: np.ndarray | None = None  # a mask of the nodes that training sees, if only validation sees the others

    @classmethod
    def create(
        cls,
        graph: Graph,
        splits: Splits,
        model: ModelFactory,
        graph_settings: GraphSettings,
        settings: TrainSettings,
        score: ScoreKey = ACCURACY.key,
        seed: int = 0,
        stored_relations: StoredRelations = lambda _: None,
    ) -> "Task":
        limit_trainings("train.seeds", settings.seeds, len(splits.members))  # a config cannot count a graph's own
        train, val = {}, {}
        for split in splits.members:
            rare_class = rarer(graph.y[split.train | split.val])
            train[split.index] = Labeled.where(split.train, graph.y, rare_class)
            val[split.index] = Labeled.where(split.val, graph.y, rare_class)
        _check_score(SCORES[score], graph, splits)
        x, reads = model_inputs(graph, graph_settings)
        from hetero_bench.training.building import blank_model  # and so torch, which reading a config must not need

        if embedding := Traits.of(blank_model(model, x.shape[1], graph.num_classes)).relations:
            reads = Edges(relations.typed_graph(graph, graph_settings, embedding, stored_relations(embedding)))
        return cls(
            x=x,
            **reads._asdict(),
            num_classes=graph.num_classes,
            train=train,
            val=val,
            score=score,
            model=model,
            settings=settings,
            seed=seed,
            is_users=graph.names is not None,
            ties_by_loss=not graph.is_benchmark,
            summaries=len(graph.names.preparation.summaries) if graph.names else 0,
        )

    @property
    def edges(self) -> Edges:
        return Edges(self.edge_index, self.edge_weight, self.edge_attr)

    def for_training(self) -> "Task":
        if self.trained_on is None:
            return self
        places = np.cumsum(self.trained_on) - 1
        train = {split: part._replace(nodes=places[part.nodes]) for split, part in self.train.items()}
        edges = self.edges.among(self.trained_on)._asdict()
        return replace(self, x=self.x[self.trained_on], train=train, val={}, trained_on=None, **edges)

    @property
    def keeps_weights(self) -> bool:
        return self.settings.saves(self.is_users)

    @property
    def size(self) -> Size:
        return Size(self.x.shape[0], self.x.shape[1], self.num_classes, self.edge_index.shape[1], self.x.size)

    @property
    def variant(self) -> Variant:
        return Variant(self.model, self.settings.lr, self.settings.weight_decay)

    @property
    def replicates(self) -> list[Replicate]:
        return [Replicate(split, seed) for split in self.train for seed in range(self.settings.seeds)]


@dataclass(frozen=True, eq=False)
class Outcome:
    """If the replicate diverged, only the curves mean anything."""

    replicate: Replicate
    state: Literal["complete", "diverged"]
    best_epoch: int  # from 0
    val: float
    logits: np.ndarray  # (nodes, classes), at the best epoch
    readings: dict[str, np.ndarray]  # the model's own, at the best epoch
    curves: dict[str, np.ndarray]  # train_loss, val_loss and val_score, for each epoch that ran
    weights: dict[str, np.ndarray] = field(default_factory=dict)  # at the best epoch, if the task keeps them

    @property
    def epochs(self) -> int:
        return len(self.curves["train_loss"])


def _check_score(score: Score, graph: Graph, splits: Splits) -> None:
    if score.needs_two_classes and graph.num_classes != 2:
        *others, last = (other.key for other in SCORES.values() if not other.needs_two_classes)
        raise UserError(
            f"dataset.score={score.key} needs a graph with two classes, and this one has {graph.num_classes}. "
            f"Use dataset.score={', '.join(others)} or {last}."
        )
    if graph.num_classes != 2 or not score.needs_both_classes:
        return
    for split in splits.members:
        for part, mask in {"validation": split.val, "test": split.test}.items():
            if mask.any() and np.ptp(graph.y[mask]) == 0:  # an earlier graph has no test nodes
                raise UserError(
                    f"dataset.score={score.key} needs both classes among each split's {part} nodes, and split "
                    f"{split.index} has only one.",
                    "Label more nodes, change the split, or use dataset.score=accuracy.",
                    "dataset.score",
                )
