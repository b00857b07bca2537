"""Replaying a whole epoch as one CUDA graph. On a small graph, launching kernels takes longer than running them."""

import warnings
from collections.abc import Callable
from contextlib import suppress

import torch

# Libraries make their handles and workspaces, and the blocks their caches, on first use; a capture must not.
EAGER_EPOCHS = 3


class Replayed:
    """Calls `epoch` a few times, then replays it. It must update its state in place, and never wait for the GPU."""

    def __init__(self, epoch: Callable[[], None], device: torch.device) -> None:
        self.epoch, self.device = epoch, device
        self.stream = torch.cuda.Stream(device)  # a capture cannot use the default stream
        self.graph: torch.cuda.CUDAGraph | None = None
        self.calls = 0

    def __call__(self) -> None:
        self.calls += 1
        if self.calls <= EAGER_EPOCHS:
            self.stream.wait_stream(torch.cuda.current_stream(self.device))
            with torch.cuda.stream(self.stream):
                self.epoch()
            torch.cuda.current_stream(self.device).wait_stream(self.stream)
            return
        if self.calls == EAGER_EPOCHS + 1:
            self._try_capture()
        if self.graph is None:
            self.epoch()
        else:
            self.graph.replay()

    def _try_capture(self) -> None:
        """A capture runs nothing, so after a failed one the training state is as it was."""
        try:
            self.graph = self._capture(self.epoch)
        except RuntimeError as error:
            with suppress(RuntimeError):  # a failed capture can leave the random generator waiting for its end
                self._capture(lambda: torch.zeros(1, device=self.device))
            if isinstance(error, torch.OutOfMemoryError):
                raise
            cause = str(error.__context__ or error).partition("\n")[0]
            warnings.warn(f"The epoch cannot be a CUDA graph ({cause}), so it runs eagerly, and slower.", stacklevel=1)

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
