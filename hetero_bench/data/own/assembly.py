"""What every format is read into, and how that becomes a graph."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data import edges
from hetero_bench.data.graph import Features, Graph, Names, compact
from hetero_bench.data.own.features import Encoder, degree_features
from hetero_bench.data.own.labels import read_labels
from hetero_bench.data.own.numbers import Decimal, Numbers
from hetero_bench.data.own.table import Column, blank
from hetero_bench.data.splits import PARTS, Splits


@dataclass
class Parts:
    """Nodes are in the file's order, and `edge_index` holds positions in it."""

    ids: Column
    labels: Column
    edge_index: np.ndarray
    notes: list[str]
    columns: list[Column] = field(default_factory=list)
    x: Features | None = None  # in place of the columns
    masks: np.ndarray | None = None  # (3, splits, nodes)
    split_name: str = "own"
    directed: bool = False  # as the file declares it
    categorical: bool = False  # numbers in the columns are codes
    delimiter: str = ""

    def assemble(self, directed: bool | None, unlabeled: str | None, decimal: Decimal) -> tuple[Graph, Splits | None]:
        """Nodes are sorted by id, so that the order of a file's rows changes nothing."""
        order, directed = _sorted_ids(self.ids), self.directed if directed is None else directed
        position = np.argsort(order)
        y, classes = read_labels(self.labels.take(order), unlabeled, self.notes)
        graph = Graph.create(np.zeros((len(y), 1)), y, position[self.edge_index], directed=directed)
        self._count_edges(graph)
        x, features = self._features(order, decimal)
        if from_degrees := x is None:
            self.notes.append("There are no features, so each node gets features of its degree.")
            x = degree_features(edges.without_loops(graph.edge_index), len(y), directed)
        splits = self._splits(order, y)
        ids = self.ids.cells.take(order).to_numpy(zero_copy_only=False)
        names = Names(ids, position, classes, features, from_degrees, self.notes)
        return replace(graph, x=compact(x), names=names), splits

    def _features(self, order: np.ndarray, decimal: Decimal) -> tuple[Features | None, list[str]]:
        if self.x is not None:
            if self.columns:
                names = listing([column.name for column in self.columns])
                self.notes.append(f"Left out, as the features come from a matrix: {names}.")
            return self.x[order], []
        encoder = Encoder(Numbers(self.columns, decimal, self.delimiter))
        for column in self.columns:
            encoder.add(column.take(order), self.categorical)
        return encoder.finish(self.notes) or (None, [])

    def _count_edges(self, graph: Graph) -> None:
        listed, kept = self.edge_index.shape[1], graph.edge_index
        distinct = edges.distinct(self.edge_index, graph.num_nodes).shape[1]
        loops = int((kept[0] == kept[1]).sum())
        mirrored = 0 if graph.directed else distinct - loops - (kept.shape[1] - loops) // 2
        one_way = 2 * mirrored < distinct - loops
        hint = "; dataset.directed=true keeps their direction" * (one_way and not graph.directed)
        self.notes.append(
            f"{listed:,} edges listed, with {listed - distinct:,} duplicate(s) and {loops:,} self-loop(s)"
            + f"; {mirrored:,} more repeat an edge in reverse" * bool(mirrored)
            + f". They are taken as {'directed' if graph.directed else 'undirected'}{hint}."
        )

    def _splits(self, order: np.ndarray, y: np.ndarray) -> Splits | None:
        if self.masks is None:
            return None
        masks = self.masks[:, :, order]
        if unlabelled := int((masks.any(axis=(0, 1)) & (y < 0)).sum()):
            self.notes.append(f"{unlabelled:,} node(s) without a label were taken out of the split.")
        return Splits.from_masks(self.split_name, *(masks[part] & (y >= 0) for part in range(len(PARTS))))


def check_ids(ids: Column) -> None:
    if (empty := blank(ids.cells)).any():
        raise UserError(
            f"{ids.place(int(empty.argmax()))}: the id in '{ids.name}' is empty. Fill it in, or remove the row."
        )
    codes = ids.cells.dictionary_encode().indices.to_numpy()  # in the order of their first appearance
    if (repeated := codes != np.arange(len(codes))).any():
        again = int(repeated.argmax())
        first = ids.place(codes[again]).rpartition(", ")[2]
        raise UserError(
            f"{ids.place(again)}: the id '{ids.text(again)}' is repeated from {first}. Give each node one row, or name "
            f"another column than '{ids.name}' with dataset.id."
        )


def edges_between(ids: Column, source: Column, target: Column) -> np.ndarray:
    check_ids(ids)
    edge_index = np.stack([pc.index_in(end.cells, ids.cells).fill_null(-1).to_numpy() for end in (source, target)])
    if (unknown := (edge_index < 0).any(axis=0)).any():
        index = int(unknown.argmax())
        text = (source if edge_index[0, index] < 0 else target).text(index)
        cause = (
            f"the node '{listing([text])}' is not in '{ids.name}' of {ids.path}"
            if text
            else "an end of the edge is empty"
        )
        remedy = "Add the node, with an empty label if it has none, or remove the edge."
        if near := _near(text, ids.cells):
            remedy = f"Ids are compared as text, and it has '{near}'. Write them alike."
        elif unknown.mean() > 0.5:
            remedy = "Name the columns of ids with dataset.id, dataset.source and dataset.target."
        raise UserError(f"{source.place(index)}: {cause} ({unknown.sum():,} such edge(s)). {remedy}")
    return edge_index


def _near(text: str, ids: pa.Array) -> str | None:
    def loosely(cells: pa.Array) -> pa.Array:
        return pc.replace_substring_regex(pc.utf8_lower(cells), r"^0+|[.,]0+$", "")

    index = pc.index(loosely(ids), loosely(pa.array([text]))[0]).as_py()
    return ids[index].as_py() if text and index >= 0 else None


def _sorted_ids(ids: Column) -> np.ndarray:
    """Shorter ones first, which puts whole numbers in their natural order."""
    keys = pa.table({"length": pc.utf8_length(ids.cells), "id": ids.cells})
    return pc.sort_indices(keys, [("length", "ascending"), ("id", "ascending")]).to_numpy().astype(np.int64)
