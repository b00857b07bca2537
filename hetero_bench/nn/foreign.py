"""Modules written for PyG, behind the calling convention of the blocks."""

import importlib
import inspect
import pkgutil
import traceback
from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext
from pathlib import Path
from types import FunctionType
from typing import Any

import torch
from torch import Tensor, nn

from hetero_bench.base import frozen
from hetero_bench.base.errors import UserError, suggest
from hetero_bench.base.importing import Scope, own_name
from hetero_bench.base.watching import watching
from hetero_bench.nn.accelerated.accelerator import Accelerator
from hetero_bench.nn.accelerated.state import InBf16, SpeedNotes
from hetero_bench.nn.adjacency import Adjacency
from hetero_bench.nn.dense import Mode
from hetero_bench.nn.seeding import shifting_seeds
from hetero_bench.nn.sparse import SparseMatrix


def import_target(key: str, scope: Scope) -> Any:
    """Return a subclass of `torch.nn.Module`, or a function that makes one."""
    path = scope.target
    try:
        with nullcontext() if path.startswith("hetero_bench.") else watching(scope):
            scope.refuse_namesake(name := own_name(path, scope.package))
            found = _resolve(name)
    except UserError:
        raise
    except (Exception, SystemExit) as error:  # the user's file may raise anything
        remedy = (
            "Give a class's full name, such as my_file.MyNet for my_file.py in this folder or in model.adapter.folder, "
            "or torch_geometric.nn.ChebConv."
        )
        if isinstance(error, ModuleNotFoundError) and users_line(error):
            remedy = (
                f"Install {str(error.name).partition('.')[0]}, in a version that has this module. "
                "If it is the authors' own, set model.adapter.folder to where it lies."
            )
        elif users_line(error) or isinstance(error, SyntaxError):
            remedy = "Correct that line."
        cause = describe(error).replace(f"{scope.package}.", "") if scope.package else describe(error)
        raise UserError(f"{key}={path} cannot be imported ({cause}).", remedy, key) from error
    if not isinstance(found, FunctionType) and not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise UserError(f"{key}={path} is not a subclass of torch.nn.Module.", "Give the full name of one.", key)
    return found


def _resolve(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except AttributeError:  # which is also what it makes of a submodule that fails to import something
        importlib.import_module(name.partition(":")[0] if ":" in name else name.rpartition(".")[0])
        raise


def accepted_arguments(cls: Any) -> tuple[dict[str, inspect.Parameter], bool]:
    """Return the named parameters of a constructor and of those that get its `**keywords`, and whether any do."""
    if isinstance(cls, FunctionType):
        signatures = [list(inspect.signature(cls).parameters.values())]
    else:
        ancestors = [each for each in cls.__mro__[: cls.__mro__.index(nn.Module)] if "__init__" in vars(each)]
        signatures = [list(inspect.signature(each.__init__).parameters.values())[1:] for each in ancestors]
    named: dict[str, inspect.Parameter] = {}
    open_ended: list[bool] = []
    for parameters in signatures:
        if all(open_ended):
            named = {p.name: p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)} | named
            open_ended.append(any(p.kind is p.VAR_KEYWORD for p in parameters))
    return named, bool(open_ended) and all(open_ended)


def is_required(parameter: inspect.Parameter) -> bool:
    is_named = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return is_named and parameter.default is parameter.empty


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".strip().splitlines()[0].rstrip(".:") + users_line(error)


def users_line(error: BaseException) -> str:
    """Return the innermost line of the user's code that the error passed, if there is one."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.line and frozen.is_users(Path(frame.filename).resolve()):
            return f", at {frame.filename}:{frame.lineno}: {frame.line}"
    return ""


def at_least_float32(tensor: Tensor) -> Tensor:
    """Under autocast a module returns 16-bit numbers, which are too coarse for a loss and too narrow for a sum."""
    return tensor.float() if tensor.dtype in (torch.bfloat16, torch.float16) else tensor


class Foreign(nn.Module):
    """Its module's arguments come from the config section `section`, and it is called as (x, edge_index)."""

    def __init__(self, name: str, section: str, width: int, scope: Scope) -> None:
        super().__init__()
        self.name, self.section, self.width, self.scope = name, section, width, scope
        self.accelerator: Accelerator | None = None
        self.module = nn.Module()  # until it is built

    def build(self, cls: Any, arguments: Mapping[str, Any], resets: bool = False) -> None:
        """If it `resets`, the module starts as the authors' scripts start it, but from the replicate's own seed."""
        named, open_ended = accepted_arguments(cls)
        if not open_ended and (unknown := min(arguments.keys() - named.keys(), default=None)):
            remedy = suggest(unknown, named, f"+{self.section}.")
            raise UserError(f"{self.name} takes no argument '{unknown}'.", remedy)
        remedy = f"Give its arguments as +{self.section}.<name>=<value>."
        try:
            # On the CPU also for an estimate of its size: not every constructor works on `meta`.
            with torch.device("cpu"), watching(self.scope), shifting_seeds(self.name) if resets else nullcontext():
                self.module = cls(**arguments)
                if not isinstance(self.module, nn.Module):
                    raise UserError(f"{self.name} returned no torch.nn.Module.", "Let it return the model.")
                reset = getattr(self.module, "reset_parameters", None)
                if resets and reset and not any(map(is_required, inspect.signature(reset).parameters.values())):
                    remedy = "Correct its reset_parameters(), or set model.adapter.verbatim=true to go without."
                    reset()
        except UserError:
            raise
        except Exception as error:
            if isinstance(error, MemoryError) or "can't allocate memory" in str(error):
                raise UserError(f"{self.name} is too large for the memory. Lower model.hidden.") from error
            raise UserError(f"{self.name} cannot be built ({describe(error)}).", remedy) from error

    def forward(self, x: Tensor, graph: Adjacency) -> Tensor:
        out = self.run(lambda: self.module(x, graph.edge_index), graph, [graph.edge_index])
        return self.checked(out, graph.num_nodes)

    def run(self, forward: Callable[[], Any], graph: Adjacency, edge_tensors: list[Any]) -> Any:
        with InBf16() if Mode.bf16 else nullcontext():
            if not self.accelerator:
                return forward()
            return self.accelerator.run(forward, graph.device, edge_tensors, graph.num_nodes)

    def as_tensor(self, x: SparseMatrix) -> Tensor:
        return self.accelerator.features(x) if self.accelerator else x.to_dense()

    def checked(self, out: object, nodes: int) -> Tensor:
        if isinstance(out, Mapping | tuple | list) and self.section == "model":
            parts = out.keys() if isinstance(out, Mapping) else range(len(out))
            remedy = f"Set model.adapter.logits to the one with the logits: {', '.join(map(str, parts))}."
            raise UserError(f"{self.name} returned several things.", remedy, "model.adapter.logits")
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

    cls = import_target("model.conv", Scope(path))
    named, _ = accepted_arguments(cls)
    offered: dict[str, Any] = {name: width for name in ("in_channels", "out_channels", "channels") if name in named}
    if "nn" in named:
        with torch.device("cpu"):
            offered["nn"] = nn.Sequential(Linear(-1, width), nn.ReLU(), Linear(width, width))
    conv = Foreign(cls.__name__, "model.conv_args", width, Scope(path))
    conv.build(cls, offered | dict(arguments))
    return conv
