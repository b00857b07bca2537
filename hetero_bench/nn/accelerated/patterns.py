"""Recognising the edges that a layer is called on, and keeping their matrices from one pass to the next."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from hetero_bench.nn.sparse import MOST_ENTRIES, Pattern, SparseMatrix

KEPT_PASSES = 2  # a training step and an evaluation
EDITED = -1  # no tensor has this version


class EdgeList:
    """The edges keep PyG's order. One may be listed twice."""

    def __init__(self, read: Tensor, reader: Tensor, nodes: int) -> None:
        self.read, self.reader, self.nodes = read, reader, nodes
        self.last_pass = 0
        self.matrices: dict[Hashable, tuple[Tensor | None, SparseMatrix]] = {}  # each with the weights that gave it

    @cached_property
    def order(self) -> Tensor:
        return (self.reader * self.nodes + self.read).argsort(stable=True).int()

    @cached_property
    def pattern(self) -> Pattern:
        starts = torch.arange(self.nodes + 1, device=self.read.device)
        offsets = torch.searchsorted(self.reader.index_select(0, self.order), starts, out_int32=True)
        return Pattern(offsets, self.read.index_select(0, self.order).int(), (self.nodes, self.nodes))

    @cached_property
    def with_loops(self) -> "EdgeList":
        """As in PyG's layers, each node gets exactly one, after all other edges."""
        others, loops = self.read != self.reader, torch.arange(self.nodes, device=self.read.device)
        return EdgeList(torch.cat([self.read[others], loops]), torch.cat([self.reader[others], loops]), self.nodes)

    def matrix(self, weights: Tensor | None, mean: bool) -> SparseMatrix:
        """`weights` has shape (edges,) or (heads, edges). PyG's mean divides by the number of edges, whatever those."""
        pattern = self.pattern
        if weights is None:
            values = torch.ones(len(self.read), dtype=torch.float32, device=self.read.device)
        else:
            values = weights.index_select(-1, self.order)
        return SparseMatrix(pattern, values / pattern.offsets.diff()[pattern.rows] if mean else values)


class KnownEdges(TorchFunctionMode):
    """On a CPU, edges and weights are recognised by their values, so it does not matter how a class edits them.

    On a GPU that would wait for the device. There, only `watched` tensors are recognised, until they are edited.
    Torch counts every edit but those through `.data` and the like, which this class sees while it is the mode.
    """

    def __init__(self) -> None:
        super().__init__()
        self.lists: list[EdgeList] = []
        self.watched: WeakKeyDictionary[torch.UntypedStorage, int] = WeakKeyDictionary()
        self.passes = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(getattr(func, "__self__", func), "__name__", "")
        is_uncounted = name in ("data", "numpy", "__dlpack__", "__cuda_array_interface__")
        if is_uncounted and type(args[0]) is Tensor and args[0].layout is torch.strided:
            self.watched[args[0].untyped_storage()] = EDITED
        return func(*args, **(kwargs or {}))

    def watch(self, tensor: object) -> None:
        if type(tensor) is Tensor and tensor.layout is torch.strided and not tensor.is_cpu:
            self.watched.setdefault(tensor.untyped_storage(), tensor._version)

    def begin_pass(self) -> None:
        """Forget the edges of earlier batches, and those that a class draws anew in each pass."""
        self.passes += 1
        self.lists = [edges for edges in self.lists if self.passes - edges.last_pass <= KEPT_PASSES]

    def find(self, read: Tensor, reader: Tensor, nodes: int) -> EdgeList | None:
        """Return None for edges that cannot be recognised, and for faulty ones, which PyG is left to refuse."""
        for ends in (read, reader):
            if type(ends) is not Tensor or ends.dtype is not torch.int64 or not self._can_recognise(ends):
                return None
        for edges in self.lists:
            if edges.nodes == nodes and _is_same(read, edges.read) and _is_same(reader, edges.reader):
                break
        else:
            if read.shape != reader.shape or not 0 < len(read) <= MOST_ENTRIES - nodes:
                return None
            if read.is_cpu and not all(ends.min() >= 0 and ends.max() < nodes for ends in (read, reader)):
                return None
            edges = EdgeList(_snapshot(read), _snapshot(reader), nodes)
            self.lists.append(edges)
        edges.last_pass = self.passes
        return edges

    def matrix(
        self, edges: EdgeList, weights: Tensor | None, kind: Hashable, build: Callable[[], SparseMatrix]
    ) -> SparseMatrix:
        """Call `build()`, unless the last matrix of that kind had the same weights."""
        if weights is not None and (weights.requires_grad or weights.dim() > 1 or not self._can_recognise(weights)):
            return build()
        key = kind, weights is None
        before, matrix = edges.matrices.get(key, (None, None))
        if matrix is None or (weights is not None and before is not None and not _is_same(weights, before)):
            matrix = build()
            matrix.constant = True
            edges.matrices[key] = None if weights is None else _snapshot(weights), matrix
        return matrix

    def _can_recognise(self, tensor: Tensor) -> bool:
        return tensor.is_cpu or self.watched.get(tensor.untyped_storage()) == tensor._version


def _snapshot(tensor: Tensor) -> Tensor:
    return tensor.clone() if tensor.is_cpu else tensor.detach()


def _is_same(tensor: Tensor, snapshot: Tensor) -> bool:
    if tensor.shape != snapshot.shape or tensor.device != snapshot.device:
        return False
    if tensor.is_cpu:
        return np.array_equal(tensor.numpy(), snapshot.numpy())
    return tensor.data_ptr() == snapshot.data_ptr() and tensor.stride() == snapshot.stride()
