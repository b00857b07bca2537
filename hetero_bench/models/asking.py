"""Reading what a user's class asks for, by the names in its signatures."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from torch import Tensor, nn

from hetero_bench.base.errors import UserError
from hetero_bench.nn import Adjacency
from hetero_bench.nn.foreign import accepted_arguments

OF_THE_GRAPH = ("x", "edge_index")
OF_THE_EDGES = ("edge_weight", "edge_attr")  # where the graph has them
DATA = "data"  # a PyG Data of all those
CONSTRUCTOR_NAMES = "in_channels, out_channels, num_nodes, hidden_channels, num_layers and dropout"
FORWARD_NAMES = (
    "x, edge_index, edge_weight, edge_attr, data, y, train_mask and any key that a static method precompute returns"
)


def has_precompute(cls: type) -> bool:
    """An ordinary method of that name is the class's own business."""
    return isinstance(inspect.getattr_static(cls, "precompute", None), staticmethod | classmethod)


def precompute_parameters(cls: Any) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(cls.precompute).parameters if has_precompute(cls) else {}


def constructor_arguments(cls: type, keys: Mapping[str, Any], added: Collection[str]) -> dict[str, Any]:
    """Pick the `keys` that it names, and those that the user `added` and that `precompute` does not name."""
    named, open_ended = accepted_arguments(cls)
    if not open_ended and not {"in_channels", "out_channels"} <= named.keys():
        raise UserError(
            f"{cls.__name__} must take in_channels and out_channels, but takes ({', '.join(named)}). Rename them."
        )
    wanted = {"in_channels", "out_channels", *named, *(set(added) - precompute_parameters(cls).keys())}
    arguments = {name: value for name, value in keys.items() if name in wanted}
    for name, parameter in named.items():
        if name not in arguments and parameter.default is parameter.empty and not open_ended:
            raise UserError(
                f"{cls.__name__} asks for '{name}'. Give it as +model.{name}=<value>. "
                f"Without that, a constructor can ask for {CONSTRUCTOR_NAMES}."
            )
    return arguments


def precompute_keys(cls: type, keys: Mapping[str, Any]) -> dict[str, Any]:
    parameters = precompute_parameters(cls)
    for name, parameter in parameters.items():
        if name not in (*OF_THE_GRAPH, *OF_THE_EDGES, DATA, *keys) and _is_required(parameter):
            raise UserError(
                f"{cls.__name__}.precompute asks for '{name}'. It can ask for x, edge_index, edge_weight, edge_attr, "
                f"data, {CONSTRUCTOR_NAMES}, and any key given as +model.<name>=<value>. It never gets labels."
            )
    return {name: keys[name] for name in parameters if name in keys}


def edge_values(function: Callable[..., Any], graph: Adjacency, taken: Collection[str] = ()) -> dict[str, Tensor]:
    """Copy the edges' weights and attributes, if `function` asks for them and the names are not `taken`.

    Where the graph has none, a parameter keeps its default. Without a default, every weight is 1.
    """
    parameters = inspect.signature(function).parameters
    values = {}
    for name in set(OF_THE_EDGES).difference(taken):
        if (name in parameters or DATA in parameters) and getattr(graph, name) is not None:
            values[name] = getattr(graph, name).clone()
        elif name in parameters and _is_required(parameters[name]):
            if name == "edge_attr":
                raise UserError(
                    f"{function.__qualname__} asks for edge_attr, and this graph's edges have no attributes. "
                    "Give it the default None, or train on a graph whose edges have columns."
                )
            values[name] = graph.degree.new_ones(graph.edges.shape[1])
    return values


class Asked(NamedTuple):
    by_position: list[str]
    by_name: list[str]

    def call(self, module: nn.Module, offered: Mapping[str, Any]) -> Any:
        arguments = [_value(name, offered) for name in self.by_position]
        return module(*arguments, **{name: _value(name, offered) for name in self.by_name})


def forward_arguments(module: nn.Module, offered: Collection[str]) -> Asked:
    """The first two parameters may have any names, as in forward(h, adj), and then get x and edge_index."""
    cls, signature = type(module), inspect.signature(module.forward)
    names = {*offered, DATA}
    asked = Asked([], [])
    by_position = not has_precompute(cls) and DATA not in signature.parameters
    for position, (name, parameter) in enumerate(signature.parameters.items()):
        stands_for = OF_THE_GRAPH[position:] if by_position else ()
        if parameter.kind is parameter.VAR_POSITIONAL:
            asked.by_position.extend(stands_for)
        elif name in names:
            in_line = parameter.kind < parameter.KEYWORD_ONLY and position == len(asked.by_position)
            names_of_its_kind = asked.by_position if in_line else asked.by_name
            names_of_its_kind.append(name)
        elif stands_for and stands_for[0] not in signature.parameters and parameter.kind < parameter.KEYWORD_ONLY:
            asked.by_position.append(stands_for[0])
        elif _is_required(parameter):
            raise UserError(
                f"{cls.__name__}.forward asks for '{name}', and can ask only for {', '.join(sorted(names))}. "
                "Rename it, or return it from a static method precompute."
            )
    return asked


def call_precompute(function: Callable[..., Any], graph: Mapping[str, Any], keys: Mapping[str, Any]) -> Any:
    names = [name for name in inspect.signature(function).parameters if name in graph or name == DATA]
    return function(**{name: _value(name, graph) for name in names}, **keys)


def _value(name: str, offered: Mapping[str, Any]) -> Any:
    if name in offered:
        return offered[name]
    from torch_geometric.data import Data

    # A new one each time, as models assign to data.x.
    return Data(**{key: offered[key] for key in (*OF_THE_GRAPH, *OF_THE_EDGES) if key in offered})


def _is_required(parameter: inspect.Parameter) -> bool:
    is_named = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return is_named and parameter.default is parameter.empty
