"""Replaying a whole epoch as one CUDA graph. On a small graph, launching kernels takes longer than running them."""

import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import torch
from torch import nn

from hetero_bench.training.failures import is_out_of_memory
from hetero_bench.training.hardware.host_state import HostState

# Libraries make their handles and workspaces, and the blocks their caches, on first use; a capture must not.
EAGER_EPOCHS = 3
QUEUE_SECONDS = 1  # of work that a GPU is given ahead. An interrupted training must wait for it before it can save.

_given_up = False


def give_up(cause: str) -> None:
    """Capture nothing more in this process."""
    global _given_up
    _given_up = True
    _warn(cause)


def _warn(cause: str) -> None:
    warnings.warn(f"The epoch cannot be a CUDA graph ({cause}), so it runs eagerly, and slower.", stacklevel=1)


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """A capture cannot use the default stream. There is one other, since cuBLAS keeps a workspace for each."""
    return torch.cuda.Stream(device)


class Paced:
    """It calls `epoch`, and waits for the GPU whenever about `QUEUE_SECONDS` of work are queued there."""

    def __init__(self, epoch: Callable[[], None], device: torch.device) -> None:
        self.epoch, self.device = epoch, device
        self.calls = self.queued = 0
        self.epoch_seconds = 0.0
        self.last_wait = time.monotonic()

    def __call__(self) -> None:
        self.epoch()
        self.calls += 1
        self.queued += 1
        if self.calls <= EAGER_EPOCHS + 1 or self.queued * self.epoch_seconds >= QUEUE_SECONDS:
            torch.cuda.current_stream(self.device).synchronize()
            now = time.monotonic()
            self.epoch_seconds = (now - self.last_wait) / self.queued
            self.queued, self.last_wait = 0, now


class Replayed:
    """It calls `epoch` a few times, then replays it.

    A replay repeats the GPU's work and none of Python's. So an epoch stays eager if it is seen to wait for the GPU,
    or to change anything that `model` keeps outside the GPU.
    """

    def __init__(self, epoch: Callable[[], None], device: torch.device, model: nn.Module) -> None:
        self.epoch, self.model = epoch, model
        self.device = torch.device("cuda", torch.cuda.current_device() if device.index is None else device.index)
        self.stream = _side_stream(self.device)
        self.graph: torch.cuda.CUDAGraph | None = None
        self.calls = 0
        self.eager = _given_up

    def __call__(self) -> None:
        self.calls += 1
        if not self.eager and self.calls == EAGER_EPOCHS + 1:
            self._try_capture()
        if self.eager:
            self.epoch()
        elif self.graph:
            self.graph.replay()
        elif self.calls == 1:
            self._warm_up()
        elif obstacle := self._watch_an_epoch():
            self.eager = True
            _warn(obstacle)

    def _warm_up(self) -> None:
        self.stream.wait_stream(torch.cuda.current_stream(self.device))
        with torch.cuda.stream(self.stream):
            self.epoch()
        torch.cuda.current_stream(self.device).wait_stream(self.stream)

    def _watch_an_epoch(self) -> str | None:
        """Run one, and say what keeps it from being replayed."""
        before, mode = HostState(self.model), torch.cuda.get_sync_debug_mode()
        with warnings.catch_warnings(record=True, action="always") as heard:
            torch.cuda.set_sync_debug_mode("warn")
            try:
                self._warm_up()
            finally:
                torch.cuda.set_sync_debug_mode(mode)
        if any("called a synchronizing" in str(warning.message) for warning in heard):
            return "the model waits for the GPU, as .item() and indexing by a mask do"
        if not before.equals(HostState(self.model)):
            return "the model keeps state or draws random numbers outside the GPU"
        return None

    def _try_capture(self) -> None:
        """A capture runs nothing, so after a failed one the training state is as it was."""
        try:
            self.graph = self._capture(self.epoch)
        except RuntimeError as error:
            with suppress(RuntimeError):  # a failed capture can leave the random generator waiting for its end
                self._capture(lambda: torch.zeros(1, device=self.device))
            if is_out_of_memory(error):
                raise
            self.eager = True
            give_up(str(error.__context__ or error).partition("\n")[0])  # each failure would leak its memory

    def _capture(self, work: Callable[[], object]) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        torch.cuda.synchronize(self.device)
        torch.cuda.empty_cache()  # the graph gets a memory pool of its own
        # `torch.cuda.graph` would stay on the side stream if ending the capture failed.
        with torch.cuda.stream(self.stream):
            graph.capture_begin()
            try:
                work()
            finally:
                graph.capture_end()
        return graph
