"""Reading what a user's class asks for, by the names in its signatures and in `model.adapter`."""

import inspect
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from hetero_bench.base.errors import UserError, suggest
from hetero_bench.models.templates import filled, misfit, references
from hetero_bench.nn import Adjacency
from hetero_bench.nn.foreign import accepted_arguments, is_required

OF_THE_GRAPH = ("x", "edge_index")
OF_THE_EDGES = ("edge_weight", "edge_attr")  # where the graph has them
DATA = "data"  # a PyG Data of all those
MATRICES = ("sparse_adjacency", "dense_adjacency")
GRAPH = (*OF_THE_GRAPH, *OF_THE_EDGES, DATA, *MATRICES)
LABELS = ("y", "train_mask")
DEVICE = "device"


def has_precompute(cls: Any) -> bool:
    """An ordinary method of that name is the class's own business."""
    return isinstance(inspect.getattr_static(cls, "precompute", None), staticmethod | classmethod)


def precompute_parameters(cls: Any) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(cls.precompute).parameters if has_precompute(cls) else {}


def constructor_arguments(
    cls: Any, offered: Collection[str], added: Collection[str], init: Mapping[str, Any] | None
) -> dict[str, Any]:
    """Return `init`, with a `$name` for each other parameter that is `offered`, and for each key that was `added`."""
    named, open_ended = accepted_arguments(cls)
    _check_references(init, offered, "init")
    sizes = {"in_channels", "out_channels"}
    wanted = {*named, *added, *(sizes if open_ended and not init else ())}
    arguments = {name: f"${name}" for name in offered if name in wanted} | dict(init or {})
    if not init and not ("out_channels" in arguments and arguments.keys() & {"in_channels", "x", DATA}):
        raise misfit(cls, f"{cls.__name__} takes ({', '.join(named)}), and not in_channels and out_channels.", "init")
    for name, parameter in named.items():
        if name not in arguments and is_required(parameter) and not open_ended:
            raise misfit(cls, f"{cls.__name__} asks for '{name}'.", "init", f"Give it as +model.{name}=<value>.")
    return arguments


def precompute_keys(cls: type, keys: Mapping[str, Any]) -> dict[str, Any]:
    parameters = precompute_parameters(cls)
    for name, parameter in parameters.items():
        if name not in (*GRAPH, *LABELS, *keys) and is_required(parameter):
            raise UserError(
                f"{cls.__name__}.precompute asks for '{name}', and can ask only for "
                f"{', '.join([*GRAPH, *LABELS, *keys])}, and any key given as +model.<name>=<value>."
            )
    return {name: keys[name] for name in parameters if name in keys}


def graph_values(
    parameters: Mapping[str, inspect.Parameter], names: Collection[str], graph: Adjacency, normalize: str | None
) -> dict[str, Tensor]:
    """Copy the matrices and the edges' values that are among `names`.

    Where the graph has no weights, a parameter keeps its default. Without a default, every weight is 1.
    """
    values = {}
    for name in OF_THE_EDGES:
        if (name in names or DATA in names) and getattr(graph, name) is not None:
            values[name] = getattr(graph, name).clone()
        elif name in names and (name not in parameters or is_required(parameters[name])):
            if name == "edge_attr":
                raise UserError(
                    "The model asks for edge_attr, and this graph's edges have no attributes. "
                    "Give it the default None, or train on a graph whose edges have columns."
                )
            values[name] = graph.degree.new_ones(graph.edges.shape[1])
    for name in set(MATRICES).intersection(names):
        matrix = getattr(graph, normalize if normalize in ("mean", "symmetric") else "sum")
        places = torch.stack([graph.pattern.rows, graph.pattern.columns]).long()
        sparse = torch.sparse_coo_tensor(places, matrix.values.clone(), graph.pattern.shape, check_invariants=False)
        values[name] = sparse.coalesce() if name == "sparse_adjacency" else sparse.to_dense()
    return values


class Asked(NamedTuple):
    """These are the arguments of a call, with a `$name` for each thing that is on offer."""

    by_position: list[Any]
    by_name: dict[str, Any]

    def call(self, module: nn.Module, offered: Mapping[str, Any]) -> Any:
        arguments, keywords = filled(list(self), lambda name: value_of(name, offered))
        return module(*arguments, **keywords)


def forward_arguments(
    module: nn.Module, offered: Collection[str], keys: Collection[str], forward: Mapping[str, Any] | None
) -> Asked:
    """Without `forward`, the first two parameters may have any names, as in (h, adj), and get x and edge_index."""
    cls, signature = type(module), inspect.signature(module.forward)
    _check_references(forward, [*offered, *keys], "forward")
    known = {name: f"${name}" for name in offered} | dict(forward or {})
    asked = Asked([], dict(forward or {}))
    by_position = not forward and not has_precompute(cls) and DATA not in signature.parameters
    for position, (name, parameter) in enumerate(signature.parameters.items()):
        stands_for = OF_THE_GRAPH[position:] if by_position else ()
        if parameter.kind is parameter.VAR_POSITIONAL:
            asked.by_position.extend(f"${name}" for name in stands_for)
        elif name in known and parameter.kind < parameter.KEYWORD_ONLY and position == len(asked.by_position):
            asked.by_position.append(asked.by_name.pop(name, known[name]))
        elif name in known:
            asked.by_name[name] = known[name]
        elif stands_for and stands_for[0] not in signature.parameters and parameter.kind < parameter.KEYWORD_ONLY:
            asked.by_position.append(f"${stands_for[0]}")
        elif is_required(parameter):
            cause = f"{cls.__name__}.forward asks for '{name}', and can ask only for {', '.join(sorted(offered))}."
            raise misfit(cls, cause, "forward", "A static method precompute can return more.")
    return asked


def value_of(name: str, offered: Mapping[str, Any]) -> Any:
    if name != DATA or name in offered:
        return offered.get(name)
    from torch_geometric.data import Data

    # A new one each time, as models assign to data.x.
    return Data(**{key: offered[key] for key in (*OF_THE_GRAPH, *OF_THE_EDGES) if key in offered})


def _check_references(template: Any, offered: Collection[str], key: str) -> None:
    if unknown := [name for name in references(template) if name not in offered]:
        cause = f"model.adapter.{key} asks for ${unknown[0]}, which is not on offer there, nor a key of the model."
        raise UserError(cause, suggest(unknown[0], offered, "$"), f"model.adapter.{key}")
