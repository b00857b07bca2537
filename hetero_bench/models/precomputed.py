"""A user's `precompute`, run once in a process for a graph and its arguments."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor

from hetero_bench.base import memory
from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import digest
from hetero_bench.models import asking
from hetero_bench.nn import Adjacency, NodeFeatures
from hetero_bench.nn.batch import Batch
from hetero_bench.nn.foreign import describe
from hetero_bench.nn.seeding import own_generators, seed_generators

_made: dict[object, dict[str, Any]] = {}  # on the CPU, the oldest first


def precomputed(
    cls: Any, x: NodeFeatures, graph: Adjacency, labels: Tensor, keys: Mapping[str, Any], normalize: str | None
) -> dict[str, Any]:
    arguments, parameters = asking.precompute_keys(cls, keys), asking.precompute_parameters(cls)
    stored = [x] if isinstance(x, Tensor) else [x.values, x.pattern.columns, x.pattern.offsets]
    if parameters.keys() & asking.LABELS:
        stored.append(labels)
    of_edges = [values for values in (graph.weights, graph.attributes) if values is not None]
    fingerprint = digest(graph.edges, *of_edges, *(tensor.cpu().numpy() for tensor in stored))
    key = cls, cls.precompute.__code__, fingerprint, normalize, repr(sorted(arguments.items()))
    if key not in _made:
        while sum(tensor.numel() * tensor.element_size() for tensor in _tensors(_made)) > memory.available_bytes():
            del _made[next(iter(_made))]
        features = x if isinstance(x, Tensor) else x.to_dense()
        inputs = {"x": features.to("cpu", copy=True), "edge_index": torch.tensor(graph.edges[:2])}
        inputs |= {"y": labels.to("cpu", copy=True), "train_mask": labels.cpu() >= 0}
        values = asking.graph_values(parameters, parameters.keys() - arguments.keys(), graph, normalize)
        inputs |= {name: value.cpu() for name, value in values.items()}
        _made[key] = _run(cls, inputs, arguments)
    return _copied(_made[key], graph.device)


def forget_precomputed() -> None:
    _made.clear()


def rows_of(value: Any, batch: Batch) -> Any:
    """Take the batch's part of each dense tensor that has an axis as long as the whole graph's nodes."""
    if isinstance(value, Mapping):
        return {name: rows_of(item, batch) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(rows_of(item, batch) for item in value)
    if isinstance(value, Tensor) and value.layout == torch.strided and batch.whole.num_nodes in value.shape:
        return value.index_select(value.shape.index(batch.whole.num_nodes), batch.nodes)
    return value


def _run(cls: Any, inputs: dict[str, Tensor], arguments: dict[str, Any]) -> dict[str, Any]:
    """Give it random numbers of its own, so that no replicate depends on which came first."""
    names = [name for name in asking.precompute_parameters(cls) if name in inputs or name == asking.DATA]
    try:
        with own_generators(), torch.no_grad():
            seed_generators(0)
            made = cls.precompute(**{name: asking.value_of(name, inputs) for name in names} | arguments)
    except Exception as error:
        raise UserError(
            f"{cls.__name__}.precompute failed ({describe(error)}). Correct it; HYDRA_FULL_ERROR=1 shows the traceback."
        ) from error
    if not isinstance(made, Mapping) or not all(isinstance(name, str) for name in made):
        raise UserError(f"{cls.__name__}.precompute must return a dict, whose keys its forward can then ask for.")
    if made.keys() & asking.LABELS:
        raise UserError(f"{cls.__name__}.precompute returns y or train_mask, which are the labels' names. Rename it.")
    return dict(made)


def _copied(value: Any, device: torch.device | str) -> Any:
    if isinstance(value, Mapping):
        return {name: _copied(item, device) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_copied(item, device) for item in value)
    if hasattr(value, "clone") and hasattr(value, "to"):  # a tensor, or one of PyG's containers
        return value.clone().to(device)
    return value


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor) and value.layout == torch.strided:
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _tensors(item)
