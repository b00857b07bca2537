"""Moving what the backward pass needs out of the way until then: from a GPU to the host, or from the host to a disk.

The very same bytes come back, so no number changes.
"""

import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, UntypedStorage

from hetero_bench.base import memory
from hetero_bench.base.errors import MachineError
from hetero_bench.base.files import scratch_folder
from hetero_bench.base.heap import Trimmer

LEAST_BYTES = 1 << 16  # anything smaller stays where it is
HOST_SHARE = 0.5  # of the host's free memory, for what a GPU spills. The rest of that goes to the disk

_active: "_Spill | None" = None


@contextmanager
def spilling() -> Iterator[None]:
    global _active
    if not hasattr(Tensor, "_version"):  # without it, an edit of a spilled tensor would go unnoticed
        raise MachineError(f"The training cannot spill with torch {torch.__version__}.", "Set train.spill=false.")
    before, spill = _active, _Spill()
    _active = spill
    try:
        with torch.autograd.graph.saved_tensors_hooks(spill.save, spill.load):
            yield
    finally:
        _active = before
        for file in spill.files:
            file.stream.close()


def put_aside(*values: Any) -> tuple[Any, ...]:
    """Spill the arrays that a kernel keeps for its backward pass, which autograd does not see."""
    if _active is None:
        return values
    return tuple(_active.save(torch.from_numpy(value)) if isinstance(value, np.ndarray) else value for value in values)


def taken_back(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if _active is None:
        return values
    return tuple(_active.load(value).numpy() if isinstance(value, _Saved) else value for value in values)


class _SpillFile:
    """It holds the copies of one forward pass. It has no name, so the system removes it however the process ends."""

    def __init__(self) -> None:
        self.folder = scratch_folder()
        with self._explaining():
            self.stream = tempfile.TemporaryFile(dir=self.folder, buffering=0)  # noqa: SIM115
        self.copies: weakref.WeakSet[_Copy] = weakref.WeakSet()
        self.on_disk = self.on_host = 0  # bytes

    def write(self, content: Tensor) -> int:
        """Return where it begins."""
        start, rest = self.on_disk, content.numpy().data
        with self._explaining():
            while rest:
                written = os.pwrite(self.stream.fileno(), rest, self.on_disk)
                self.on_disk += written
                rest = rest[written:]
        return start

    def read(self, start: int, size: int) -> Tensor:
        content = torch.empty(size, dtype=torch.uint8, device="cpu")
        rest = content.numpy().data
        with self._explaining():
            while rest:
                count = os.preadv(self.stream.fileno(), [rest], start + size - len(rest))
                if not count:
                    raise OSError(0, "Its file was cut short")
                rest = rest[count:]
        return content

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise MachineError(
                f"The training cannot spill to {self.folder} ({error.strerror}).",
                "Free some space there, or set TMPDIR to a folder on a larger disk.",
            ) from error


class _Copy:
    """It copies a whole storage, which several saved tensors may share."""

    def __init__(self, storage: UntypedStorage, file: _SpillFile, room_on_host: int) -> None:
        self.file = file
        self.size = storage.nbytes()
        self.device = storage.device
        self.original = weakref.ref(storage)
        content = torch.empty(0, dtype=torch.uint8, device=self.device).set_(storage).cpu()
        self.place: Tensor | int
        if self.device.type != "cpu" and file.on_host + self.size <= room_on_host:
            file.on_host += self.size
            self.place = content
        else:
            self.place = file.write(content)
        file.copies.add(self)

    def storage(self) -> UntypedStorage:
        storage = self.original()
        if storage is None:
            content = self.place if isinstance(self.place, Tensor) else self.file.read(self.place, self.size)
            storage = content.to(self.device).untyped_storage()
            self.original = weakref.ref(storage)
        return storage


@dataclass(eq=False)
class _Saved:
    tensor: Tensor  # if there is a copy, this is emptied, and only goes on counting the original's edits
    version: int
    copy: _Copy | None = None
    layout: tuple[Any, ...] = ()  # in the copy: the offset, the shape and the strides


@dataclass(frozen=True)
class _Seen:
    forward_pass: int
    version: int
    copy: "weakref.ref[_Copy]"


class _Spill:
    def __init__(self) -> None:
        self.files = [_SpillFile()]  # the first is the present pass's
        self.room_on_host = int(HOST_SHARE * memory.available_bytes())
        self.seen: weakref.WeakKeyDictionary[UntypedStorage, _Seen] = weakref.WeakKeyDictionary()
        self.trimmer = Trimmer()
        self.forward_pass = 0
        self.has_gone_backward = False

    def save(self, tensor: Tensor) -> _Saved:
        if self.has_gone_backward:
            self._begin_pass()
        saved = _Saved(tensor.detach(), tensor._version)
        is_plain = type(tensor) is Tensor and tensor.layout == torch.strided and not tensor.is_complex()
        if is_plain and (copy := self._copy_of(tensor)):
            saved.copy = copy
            saved.layout = tensor.storage_offset(), tensor.shape, tensor.stride()
            saved.tensor.data = saved.tensor.new_empty(0)
        return saved

    def load(self, saved: _Saved) -> Tensor:
        self.has_gone_backward = True
        if saved.tensor._version != saved.version:  # torch leaves this check to the hooks
            raise RuntimeError("a tensor that the backward pass needs has been modified by an inplace operation")
        if saved.copy is None:
            return saved.tensor
        self.trimmer.trim_if_grown(saved.copy.size)
        return saved.tensor.new_empty(0).set_(saved.copy.storage(), *saved.layout)

    def _copy_of(self, tensor: Tensor) -> _Copy | None:
        """Return None for what is small, or has outlived a pass: features and edges stay in memory anyway."""
        storage = tensor.untyped_storage()
        seen = self.seen.get(storage)
        if storage.nbytes() < LEAST_BYTES or (seen and seen.forward_pass < self.forward_pass):
            return None
        if seen and seen.version == tensor._version and (copy := seen.copy()):
            return copy
        self.trimmer.trim_if_grown(storage.nbytes())
        copy = _Copy(storage, self.files[0], self.room_on_host)
        self.seen[storage] = _Seen(self.forward_pass, tensor._version, weakref.ref(copy))
        return copy

    def _begin_pass(self) -> None:
        """A file is written over, unless the model still holds a part of that earlier pass."""
        self.forward_pass += 1
        self.has_gone_backward = False
        self.files.sort(key=lambda file: len(file.copies))
        if self.files[0].copies:
            self.files.insert(0, _SpillFile())
        self.files[0].on_disk = self.files[0].on_host = 0
