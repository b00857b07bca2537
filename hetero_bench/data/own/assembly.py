"""What every format is read into, and how that becomes a graph."""

from dataclasses import dataclass, field, replace

import numpy as np

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data import edges
from hetero_bench.data.graph import Features, Graph, Names, compact
from hetero_bench.data.own.encoding import Encoder
from hetero_bench.data.own.ids import sorted_order
from hetero_bench.data.own.labels import known_labels, read_labels
from hetero_bench.data.own.preparation import Preparation, Rule
from hetero_bench.data.own.rules import choose_rules, degree_rules
from hetero_bench.data.own.settings import Files
from hetero_bench.data.own.table import Column
from hetero_bench.data.splits import Splits


@dataclass
class Parts:
    """Nodes are in the file's order, and `edge_index` holds positions in it."""

    ids: Column
    labels: Column | None  # None only in a graph to be scored
    edge_index: np.ndarray
    notes: list[str]
    columns: list[Column] = field(default_factory=list)
    x: Features | None = None  # in place of the columns
    masks: np.ndarray | None = None  # (3, splits, nodes)
    split_name: str = "own"
    directed: bool = False  # as the file declares it
    categorical: bool = False  # numbers in the columns are codes
    delimiter: str = ""
    free_text: list[str] = field(default_factory=list)

    def assemble(self, settings: Files, fitted: Preparation | None = None) -> tuple[Graph, Splits | None]:
        """Nodes are sorted by id, so that the order of a file's rows changes nothing."""
        order = sorted_order(self.ids)
        position = np.argsort(order)
        y, classes = self._labels(order, settings.unlabeled, fitted)
        directed = self.directed if settings.directed is None else settings.directed
        graph = Graph.create(np.zeros((len(y), 1)), y, position[self.edge_index], directed=directed)
        self._count_edges(graph)
        x, rules = self._features(order, graph, settings, fitted)
        names = Names(
            ids=self.ids.cells.take(order).to_numpy(zero_copy_only=False),
            file_order=position,
            notes=list(dict.fromkeys(self.notes + self._unlabelled_in_splits(order, y))),
            preparation=Preparation(classes, x.shape[1], rules),
            free_text=tuple(self.free_text),
        )
        splits = None
        if self.masks is not None and fitted is None:
            splits = Splits.from_masks(self.split_name, *(self.masks[:, :, order] & (y >= 0)))
        return replace(graph, x=compact(x), names=names), splits

    def _labels(
        self, order: np.ndarray, unlabeled: str | None, fitted: Preparation | None
    ) -> tuple[np.ndarray, list[str]]:
        if self.labels is None:
            assert fitted is not None
            return np.full(len(order), -1), fitted.classes
        if fitted:
            return known_labels(self.labels.take(order), fitted.classes, unlabeled, self.notes), fitted.classes
        return read_labels(self.labels.take(order), unlabeled, self.notes)

    def _features(
        self, order: np.ndarray, graph: Graph, settings: Files, fitted: Preparation | None
    ) -> tuple[Features, list[Rule]]:
        if self.x is not None:
            if self.columns:
                names = listing([column.name for column in self.columns])
                self.notes.append(f"Left out, as the features come from a matrix: {names}.")
            if fitted and self.x.shape[1] != fitted.width:
                raise UserError(
                    f"The model was trained on {fitted.width:,} features, and this graph has {self.x.shape[1]:,}. "
                    "Give it the same ones."
                )
            return self.x[order], []
        if fitted and not fitted.rules:
            raise UserError("The model was trained on a matrix of features. Give this graph's as dataset.features.")
        encoder = Encoder([column.take(order) for column in self.columns], graph, settings, self.delimiter)
        rules = fitted.rules if fitted else choose_rules(encoder, self.categorical)
        if not rules:
            self.notes.append("There are no features, so each node gets features of its degree.")
            rules = degree_rules(encoder)
        x = encoder.encode(rules, is_new_data=fitted is not None)
        self.notes += encoder.notes
        self.free_text = encoder.free_text
        return x, rules

    def _count_edges(self, graph: Graph) -> None:
        listed, kept = self.edge_index.shape[1], graph.edge_index
        distinct = edges.distinct(self.edge_index, graph.num_nodes).shape[1]
        loops = int((kept[0] == kept[1]).sum())
        mirrored = 0 if graph.directed else distinct - loops - (kept.shape[1] - loops) // 2
        note = f"{listed:,} edges listed, with {listed - distinct:,} duplicate(s) and {loops:,} self-loop(s)"
        if mirrored:
            note += f"; {mirrored:,} more repeat an edge in reverse"
        note += f". They are taken as {'directed' if graph.directed else 'undirected'}"
        if not graph.directed and 2 * mirrored < distinct - loops:
            note += "; dataset.directed=true keeps their direction"
        self.notes.append(f"{note}.")

    def _unlabelled_in_splits(self, order: np.ndarray, y: np.ndarray) -> list[str]:
        if self.masks is None or not (nodes := int(self.masks[:, :, order[y < 0]].any(axis=(0, 1)).sum())):
            return []
        return [f"{nodes:,} node(s) without a label were taken out of the split."]
