"""Turning a training's state into JSON and arrays, and putting it back. Nothing is pickled.

Unpacking builds only numbers, texts, tensors and plain containers. Any other object must be there already, and gets
its contents back.
"""

import json
import random
import re
import weakref
from collections import deque
from collections.abc import Mapping
from enum import Enum
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from hetero_bench.base import frozen

Arrays = dict[str, np.ndarray]

PLAIN = (type(None), bool, int, float, str)
GENERATORS = (torch.Generator, np.random.Generator, np.random.RandomState, random.Random)
REGISTERS = ("_parameters", "_buffers", "_modules")  # all that changes in a module of this package
HOOKS = re.compile(r"_\w+_hooks")


class Packed:
    """A value is known by its path, as in `model.encoder.calls`.

    A tensor that is still the one that it was in an `earlier` packing will get its values back in place.
    """

    def __init__(self, values: Mapping[str, Any], earlier: Mapping[str, "weakref.ref[Tensor]"]) -> None:
        self.earlier = earlier
        self.tensors: dict[str, weakref.ref[Tensor]] = {}
        self.left_out: dict[str, object] = {}  # what cannot be stored, and the types of what must be there already
        self._contents: list[Any] = []
        self._met: dict[int, tuple[str, object]] = {}
        self._tree = {name: self._pack(value, name) for name, value in values.items()}

    def arrays(self) -> Arrays:
        arrays = {"tree": np.frombuffer(json.dumps(self._tree).encode(), np.uint8)}
        for number, content in enumerate(self._contents):
            arrays[str(number)] = _as_bytes(content) if isinstance(content, Tensor) else content
        return arrays

    def _pack(self, value: Any, path: str) -> Any:
        if type(value) in PLAIN:
            return value
        if type(value) is tuple:
            return {"kind": "tuple", "items": self._items(value, path)}
        if id(value) in self._met:
            return {"kind": "same", "as": self._met[id(value)][0]}
        self._met[id(value)] = path, value  # held, so that no later object gets its id
        return {"path": path} | self._describe(value, path)

    def _describe(self, value: Any, path: str) -> dict[str, Any]:
        is_tensor = type(value) is Tensor or (isinstance(value, nn.Parameter) and not is_lazy(value))
        if is_tensor and value.layout == torch.strided:
            self.tensors[path] = weakref.ref(value)
            in_place = isinstance(value, nn.Parameter) or (path in self.earlier and self.earlier[path]() is value)
            form = {"dtype": str(value.dtype).removeprefix("torch."), "shape": value.shape, "on_cpu": value.is_cpu}
            return {"kind": "tensor", "content": self._store(value), "in_place": in_place} | form
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            return {"kind": "array" if isinstance(value, np.ndarray) else "scalar", "content": self._store(value)}
        if type(value) not in (list, dict):
            self.left_out[path] = type(value)
        if isinstance(value, list | deque):
            return {"kind": "list", "items": self._items(value, path)}
        if isinstance(value, dict) and all(type(key) in PLAIN for key in value):
            return {"kind": "dict", "items": self._entries(value, path)}
        if isinstance(value, GENERATORS):
            return {"kind": "generator", "state": self._pack(_state_of(value), f"{path}.state")}
        is_ours = type(value).__module__.startswith("hetero_bench.")
        if isinstance(value, nn.Module):  # whose hooks are numbered anew in each process
            names = REGISTERS if is_ours else [name for name in vars(value) if not HOOKS.match(name)]
            return {"kind": "object", "items": self._entries({name: vars(value)[name] for name in names}, path)}
        if not is_ours and _is_a_record(value):
            return {"kind": "object", "items": self._entries(vars(value), path)}
        if not (is_ours or is_lazy(value)):
            self.left_out[path] = value
        return {"kind": "left out"}

    def _items(self, values: Any, path: str) -> list[Any]:
        return [self._pack(value, f"{path}[{index}]") for index, value in enumerate(values)]

    def _entries(self, values: Mapping[Any, Any], path: str) -> list[Any]:
        return [(key, self._pack(value, f"{path}.{key}")) for key, value in values.items()]

    def _store(self, content: Any) -> str:
        self._contents.append(content)
        return str(len(self._contents) - 1)


class Unpacker:
    def __init__(self, arrays: Arrays, device: torch.device) -> None:
        self.arrays = arrays
        self.device = device
        self._tree = json.loads(arrays["tree"].tobytes())
        self._done: dict[str, Any] = {}

    def unpack(self, name: str, present: Any = None) -> Any:
        """Unpack the values in the order in which they were given. `present` is what stands in its place."""
        return self._unpack(self._tree[name], present)

    def _unpack(self, node: Any, present: Any) -> Any:
        if not isinstance(node, dict):
            return node
        if node["kind"] == "same":
            return self._done[node["as"]]
        if node["kind"] == "tuple":
            return tuple(self._items(node, present))
        value = self._done[node["path"]] = self._shell(node, present)
        if node["kind"] == "list":
            items = self._items(node, value)
            value.clear()
            value.extend(items)
        elif node["kind"] == "dict":
            entries = self._entries(node, value)
            value.clear()
            for key, item in entries.items():
                value[key] = item
        elif node["kind"] == "object":
            vars(value).update(self._entries(node, vars(value)))
        elif node["kind"] == "generator":
            _set_state(value, self._unpack(node["state"], None))
        return value

    def _shell(self, node: dict[str, Any], present: Any) -> Any:
        """Return the value or, if it holds others, the thing that is to be filled."""
        kind = node["kind"]
        if kind == "tensor":
            return self._tensor(node, present)
        if kind in ("array", "scalar"):
            array = self.arrays[node["content"]]
            return array if kind == "array" else array[()]
        if kind == "list" and not isinstance(present, list | deque):
            return []
        if kind == "dict" and not isinstance(present, dict):
            return {}
        if present is None:
            raise LookupError(node["path"])
        return present

    def _tensor(self, node: dict[str, Any], present: Any) -> Tensor:
        tensor = torch.empty(node["shape"], dtype=getattr(torch, node["dtype"]))
        _as_bytes(tensor)[:] = self.arrays[node["content"]]
        if not node["in_place"]:
            device = "cpu" if node["on_cpu"] else self.device
            return tensor.to(present.device if isinstance(present, Tensor) else device)
        if not torch.equal(present.cpu(), tensor):
            present.detach().copy_(tensor)
        return present

    def _items(self, node: dict[str, Any], present: Any) -> list[Any]:
        by_index = dict(enumerate(present)) if isinstance(present, list | tuple | deque) else {}
        return [self._unpack(item, by_index.get(index)) for index, item in enumerate(node["items"])]

    def _entries(self, node: dict[str, Any], present: Mapping[Any, Any]) -> dict[Any, Any]:
        return {key: self._unpack(item, present.get(key)) for key, item in node["items"]}


def _is_a_record(value: object) -> bool:
    file = frozen.file_of(type(value).__module__)
    is_users = type(value).__module__ == "__main__" or (file is not None and frozen.is_users(file))
    return is_users and hasattr(value, "__dict__") and not isinstance(value, Tensor | Enum | dict)


def _as_bytes(tensor: Tensor) -> np.ndarray:
    """NumPy lacks some of torch's types."""
    return tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy()


def _state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, random.Random):
        generator.setstate(state)
    else:
        generator.set_state(state)
