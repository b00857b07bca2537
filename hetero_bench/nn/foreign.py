"""Modules written for PyG, behind the calling convention of the blocks."""

import inspect
import pkgutil
from collections.abc import Callable, Collection, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from hetero_bench.base.errors import UserError, suggest
from hetero_bench.nn.accelerated.accelerator import Accelerator
from hetero_bench.nn.accelerated.state import SpeedNotes, in_its_precision
from hetero_bench.nn.adjacency import Adjacency
from hetero_bench.nn.sparse import SparseMatrix


def import_module_class(key: str, path: str) -> type[nn.Module]:
    try:
        found = pkgutil.resolve_name(path)
    except Exception as error:  # the user's file may raise anything
        raise UserError(
            f"{key}={path} cannot be imported ({describe(error)}). Give a class's full name, such as my_file.MyNet "
            "for my_file.py in this folder, or torch_geometric.nn.ChebConv."
        ) from error
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise UserError(f"{key}={path} is not a subclass of torch.nn.Module. Give the full name of one.")
    return found


def accepted_arguments(cls: type) -> tuple[dict[str, inspect.Parameter], bool]:
    """Return the named parameters of a constructor and of those that get its `**keywords`, and whether any do."""
    named: dict[str, inspect.Parameter] = {}
    open_ended: list[bool] = []
    for ancestor in cls.__mro__[: cls.__mro__.index(nn.Module)]:
        if "__init__" in vars(ancestor) and all(open_ended):
            _, *parameters = inspect.signature(vars(ancestor)["__init__"]).parameters.values()
            named = {p.name: p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)} | named
            open_ended.append(any(p.kind is p.VAR_KEYWORD for p in parameters))
    return named, bool(open_ended) and all(open_ended)


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".strip().splitlines()[0].rstrip(".")


def at_least_float32(tensor: Tensor) -> Tensor:
    """Under autocast a module returns 16-bit numbers, which are too coarse for a loss and too narrow for a sum."""
    return tensor.float() if tensor.dtype in (torch.bfloat16, torch.float16) else tensor


class Foreign(nn.Module):
    """It is built with keyword arguments that come from the config section `section`, and called as (x, edge_index)."""

    def __init__(self, cls: type[nn.Module], arguments: Mapping[str, Any], section: str, width: int) -> None:
        super().__init__()
        self.name, self.section, self.width = cls.__name__, section, width
        self.accelerator: Accelerator | None = None
        named, open_ended = accepted_arguments(cls)
        if not open_ended and (unknown := min(arguments.keys() - named.keys(), default=None)):
            raise UserError(f"{self.name} takes no argument '{unknown}'. {suggest(unknown, named, f'+{section}.')}")
        try:
            with torch.device("cpu"):  # also for an estimate of its size: not every constructor works on `meta`
                self.module = cls(**arguments)
        except Exception as error:
            if isinstance(error, MemoryError) or "can't allocate memory" in str(error):
                raise UserError(f"{self.name} is too large for the memory. Lower model.hidden.") from error
            raise UserError(
                f"{self.name} cannot be built ({describe(error)}). Give its arguments as +{section}.<name>=<value>."
            ) from error

    def forward(self, x: Tensor, graph: Adjacency) -> Tensor:
        out = self.run(lambda: self.module(x, graph.edge_index), graph, [graph.edge_index])
        return self.checked(out, graph.num_nodes)

    def run(self, forward: Callable[[], Any], graph: Adjacency, edge_tensors: list[Any]) -> Any:
        with in_its_precision():
            if not self.accelerator:
                return forward()
            return self.accelerator.run(forward, graph.device, edge_tensors, graph.num_nodes)

    def as_tensor(self, x: SparseMatrix) -> Tensor:
        return self.accelerator.features(x) if self.accelerator else x.to_dense()

    def checked(self, out: object, nodes: int) -> Tensor:
        if not isinstance(out, Tensor) or out.shape != (nodes, self.width):
            found = f"shape {tuple(out.shape)}" if isinstance(out, Tensor) else f"a {type(out).__name__}"
            raise UserError(
                f"{self.name} returned {found}, where one row per node is needed: shape {(nodes, self.width)}. "
                f"Correct its forward, or its arguments under {self.section}, such as heads and concat."
            )
        return at_least_float32(out)


def foreign_parts(model: nn.Module) -> list[Foreign]:
    """A model with any has no replicate axis and may do anything in a pass, so it is never stacked."""
    return [module for module in model.modules() if isinstance(module, Foreign)]


def accelerate(model: nn.Module, notes: SpeedNotes, tried: Collection[str] | None = None) -> None:
    """Call this before the model's first pass."""
    accelerator = Accelerator(model, notes, tried)
    for part in foreign_parts(model):
        part.accelerator = accelerator


def foreign_conv(path: str, width: int, arguments: Mapping[str, Any]) -> Foreign:
    """Build a PyG convolution from and to `width`. One that wraps a network, as GIN's is, gets a small one."""
    from torch_geometric.nn import Linear

    cls = import_module_class("model.conv", path)
    named, _ = accepted_arguments(cls)
    offered: dict[str, Any] = {name: width for name in ("in_channels", "out_channels", "channels") if name in named}
    if "nn" in named:
        with torch.device("cpu"):
            offered["nn"] = nn.Sequential(Linear(-1, width), nn.ReLU(), Linear(width, width))
    return Foreign(cls, offered | dict(arguments), "model.conv_args", width)
