"""A tensor whose values are computed only if something other than one of its shortcuts uses it."""

from collections.abc import Sequence
from numbers import Number
from typing import Any, Self

import torch
from torch import Tensor

from hetero_bench.nn.accelerated.state import State, UnfitError

# These can be answered without the values.
DESCRIPTIONS = frozenset(
    {"size", "dim", "numel", "__len__", "is_floating_point", "shape", "ndim", "dtype", "device", "layout"}
    | {"is_cpu", "is_cuda", "is_sparse", "is_nested"}
)


class Lazy(Tensor):
    """Its values will be computed from `sources`, and `like` gives its type and device."""

    state: State
    _dense: Tensor | None
    _sources: list[tuple[Tensor, int]]
    _records_gradients: bool
    _dense_version: int
    _is_exposed: bool

    @classmethod
    def _blank(cls, state: State, shape: Sequence[int], like: Tensor, sources: Sequence[Tensor] = ()) -> Self:
        self: Any = Tensor._make_wrapper_subclass(cls, shape, dtype=like.dtype, device=like.device)
        self.state, self._dense, self._is_exposed = state, None, False
        self._sources = [(source, source._version) for source in sources]
        self._records_gradients = torch.is_grad_enabled()
        return self

    def _compute(self, asker: str) -> Tensor:
        raise NotImplementedError

    def _shortcut(self, name: str, args: Any, kwargs: dict[str, Any]) -> Tensor | None:
        """Return the result of the torch function of that name, if it can be had without the values."""
        raise NotImplementedError

    @property
    def is_intact(self) -> bool:
        dense = self._dense
        if dense is None:
            self._require_unedited_sources()
            return self._records_gradients == torch.is_grad_enabled() or not self._sources
        return not (self._is_exposed or self._sources or dense.requires_grad) and dense._version == self._dense_version

    def _require_unedited_sources(self) -> None:
        if any(source._version != version for source, version in self._sources):
            raise UnfitError("it changes a layer's input in place while that layer's messages are in use")

    def dense(self, asker: str) -> Tensor:
        """Return the true values, which are the same tensor from now on. The user is told that `asker` needed them."""
        if self._dense is None:
            self._require_unedited_sources()
            with torch.set_grad_enabled(self._records_gradients):
                self._dense = self._compute(asker)
            self._dense_version = self._dense._version
        if self._dense.requires_grad and not torch.is_grad_enabled():  # the gradient would end at this stand-in
            raise UnfitError("it hands features or messages with a gradient to code outside autograd")
        return self._dense

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        is_attribute = func.__name__ in ("__get__", "__set__")
        name = func.__self__.__name__ if is_attribute else func.__name__
        lazy = next((value for value in args[:2] if isinstance(value, Lazy)), None)
        if lazy is not None and lazy.is_intact:
            if name in DESCRIPTIONS:
                with torch._C.DisableTorchFunctionSubclass():
                    return func(*args, **kwargs)
            if lazy.state.applies_to(lazy) and (result := lazy._shortcut(name, args, kwargs)) is not None:
                return result
        asker = f".{name}" if is_attribute else f"{name.strip('_')}()"
        result, used = _on_true_values(func, asker, args, kwargs)
        for lazy in used:
            if result is lazy._dense and lazy.is_intact:  # as after x.float()
                return lazy
            lazy._is_exposed |= name == "data_ptr" or not _is_separate(result, lazy.dense(asker))
        return result

    @classmethod
    def __torch_dispatch__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        """This is reached from TorchScript and C++, beneath autograd."""
        with torch.no_grad():
            result, used = _on_true_values(func, "compiled code", args, kwargs or {})
        for lazy in used:
            lazy._is_exposed = True
        return result


def true_values(value: Any, asker: str) -> Any:
    return value.dense(asker) if isinstance(value, Lazy) else value


def _on_true_values(func: Any, asker: str, args: Any, kwargs: dict[str, Any]) -> tuple[Any, list[Lazy]]:
    used = []

    def values_of(lazy: Lazy) -> Tensor:
        used.append(lazy)
        return lazy.dense(asker)

    args, kwargs = torch.utils._pytree.tree_map_only(Lazy, values_of, (args, kwargs))
    if not used:  # and calling it again would never end
        raise UnfitError(f"it passes the features to {asker} inside a container of its own")
    return func(*args, **kwargs), used


def _is_separate(result: Any, dense: Tensor) -> bool:
    """Say whether `result` leaves no way to change `dense`. A view, an array or a setter's None leaves one."""
    for leaf in torch.utils._pytree.tree_leaves(result):
        if type(leaf) is Tensor and leaf.layout is torch.strided:
            if leaf.untyped_storage() is dense.untyped_storage():
                return False
        elif not isinstance(leaf, Number | str | torch.Size):
            return False
    return True
