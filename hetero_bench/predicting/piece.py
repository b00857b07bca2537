import operator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self

import numpy as np
import torch

from hetero_bench.base.errors import UserError
from hetero_bench.config.checks import build
from hetero_bench.config.schema import ModelConfig
from hetero_bench.data import relations
from hetero_bench.data.edges import Edges
from hetero_bench.data.graph import Graph
from hetero_bench.data.transforms import GraphSettings, feature_moments, read_edges, scale_features
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.nn import Adjacency, SparseMatrix
from hetero_bench.nn.dense import products_in
from hetero_bench.nn.foreign import describe
from hetero_bench.nn.seeding import own_generators, seed_generators
from hetero_bench.records.migrations.files import possible_seeds, upgrade_class
from hetero_bench.records.saved_model import Piece
from hetero_bench.training.building import build_model, is_built_in, weights_of
from hetero_bench.training.foreign.acceleration import Acceleration
from hetero_bench.training.foreign.both_ways import BothWays
from hetero_bench.training.stack import replicate_seeds
from hetero_bench.training.task import Outcome, Replicate
from hetero_bench.training.traits import Traits

BEST_EPOCH = ".best_epoch"  # beside a replicate's weights: a model with stages needs it


@dataclass(frozen=True, eq=False)
class Inputs:
    graph: Graph
    known: np.ndarray  # the labels that a model may read, and -1 on every other node
    is_original: bool  # whether the edges are those of the training
    places: np.ndarray  # of each node in the training's graph, or -1


@dataclass(eq=False)
class TrainedPiece:
    settings: Piece
    arrays: dict[str, np.ndarray]  # each replicate's weights, and what was fitted to the inputs
    classes: int
    reads_labels: bool = False  # known once it has run
    _last_edges: tuple[Edges, Adjacency] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self._acceleration = Acceleration(wanted=self.settings.accelerates)

    @classmethod
    def of(cls, experiment: Experiment, outcomes: list[Outcome]) -> Self:
        arrays: dict[str, Any] = {}
        for outcome in outcomes:
            weights = outcome.weights | {BEST_EPOCH: np.array(outcome.best_epoch)}
            arrays |= {_prefix(outcome.replicate) + name: value for name, value in weights.items()}
        config = experiment.config
        if config.graph.features == "standardized":
            arrays["moments"] = feature_moments(experiment.graph.x)
        if experiment.traits.relations:  # Geom-GCN's typed edges, which may come from its authors' files
            arrays["typed_edges"] = experiment.task.edge_index
        settings = Piece(
            model=config.tree["model"],
            graph=config.tree["graph"],
            seed=config.seed,
            has_a_row_per_node=experiment.traits.has_a_row_per_node,
            accelerates=config.train.kernels is not False,
            precision=config.train.precision,
        )
        return cls(settings, arrays, experiment.graph.num_classes)

    def logits(self, replicate: Replicate, inputs: Inputs) -> np.ndarray:
        """The model is built from the replicate's own seed, since a class may draw numbers that are no weights."""
        seed, *other_seeds = possible_seeds(self.settings.seed)
        logits, model = self._acceleration.or_as_written(lambda: self._run(replicate, inputs, seed))
        if other_seeds and not is_built_in(model):
            reseeded, _ = self._acceleration.or_as_written(lambda: self._run(replicate, inputs, other_seeds[0]))
            if not np.allclose(logits, reseeded, atol=1e-5):
                raise UserError(
                    f"{self.settings.model['_target_']} draws random numbers that were not saved with its weights, "
                    "so it cannot give its run's answers. Train it again."
                )
        return logits

    def _run(self, replicate: Replicate, inputs: Inputs, seed: int) -> tuple[np.ndarray, torch.nn.Module]:
        prefix = _prefix(replicate)
        state = {name.removeprefix(prefix): value for name, value in self.arrays.items() if name.startswith(prefix)}
        if BEST_EPOCH not in state:
            raise self._misfit(f"there are none for split {replicate.split}")
        best_epoch = int(state.pop(BEST_EPOCH))
        settings = build(GraphSettings, self.settings.graph, "graph")
        x = scale_features(inputs.graph.x, settings.features, self.arrays.get("moments"))
        factory = ModelConfig.parse(upgrade_class(self.settings.model)).factory()
        features = cache(lambda: torch.tensor(x) if isinstance(x, np.ndarray) else SparseMatrix.from_scipy(x))
        with own_generators(), torch.no_grad(), products_in(self.settings.precision):
            seed_generators(replicate_seeds(seed, replicate)[0])
            model: Any = build_model(
                factory,
                x.shape[1],
                self.classes,
                x.shape[0],
                lambda: (features(), self._adjacency(inputs, settings, Traits())),
            )
            traits = Traits.of(model)
            adjacency = self._adjacency(inputs, settings, traits)
            edges = Edges(adjacency.edges, adjacency.weights, adjacency.attributes)
            if traits.is_fitted:
                try:
                    logits = model.logits(model.carried_over(state, inputs.places), x, edges, inputs.known)
                except KeyError as error:
                    raise self._misfit(f"{error} is missing") from error
            else:
                self._load(model, state)
                self._acceleration.offer(
                    model, factory, BothWays(x, edges, inputs.known, self.classes, torch.device("cpu"))
                )
                if traits.stage_starts:
                    traits.begin_stage(sum(best_epoch >= start for start in traits.stage_starts))
                if traits.take_labels:
                    traits.take_labels(torch.tensor(inputs.known))
                logits = model.eval()(features(), adjacency).numpy()
        self.reads_labels = Traits.of(model).reads_labels
        return logits, model

    def _load(self, model: torch.nn.Module, state: dict[str, np.ndarray]) -> None:
        if missing := sorted(weights_of(model).keys() - state.keys()):
            raise self._misfit(f"{missing[0]} is missing")
        try:
            model.load_state_dict(model.state_dict() | {name: torch.tensor(value) for name, value in state.items()})
        except RuntimeError as error:
            raise self._misfit(describe(error)) from error

    def _adjacency(self, inputs: Inputs, settings: GraphSettings, traits: Traits) -> Adjacency:
        """It keeps its matrices from one replicate to the next."""
        graph = inputs.graph
        if self._last_edges and all(map(operator.is_, self._last_edges[0], graph.edges)):
            return self._last_edges[1]
        if not traits.relations:
            reads = read_edges(graph, settings)
        elif inputs.is_original:
            reads = Edges(self.arrays["typed_edges"])
        else:
            reads = Edges(relations.typed_graph(graph, settings, traits.relations, None))
        self._last_edges = graph.edges, Adjacency(reads, graph.num_nodes)
        return self._last_edges[1]

    def _misfit(self, cause: str) -> UserError:
        return UserError(
            f"The saved weights do not fit {self.settings.model['_target_']} ({cause}). "
            "Restore the model's folder and the class as they were, or train the model again."
        )


def _prefix(replicate: Replicate) -> str:
    return f"split{replicate.split}_seed{replicate.seed}/"
