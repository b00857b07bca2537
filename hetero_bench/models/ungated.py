"""CAGNN's convolutions alone. This is no test of the gate: without self-loops, no node sees its own features."""

from typing import Any

from torch import Tensor, nn

from hetero_bench.base.errors import UserError
from hetero_bench.models.cagnn import CAGNN


class Ungated(CAGNN):
    """α = 1 everywhere, so S = H: a plain stack of the same convolutions, with the same depth, width and norms."""

    def __init__(self, in_channels: int, out_channels: int, **settings: Any) -> None:
        if settings["mixer"] != "gate":
            raise UserError("Ungated has no mixer to choose. Leave model.mixer at gate.")
        super().__init__(in_channels, out_channels, **settings)
        self.mixers = nn.ModuleList(TakeMessage() for _ in self.convs)


class TakeMessage(nn.Module):
    def forward(self, state: Tensor, message: Tensor) -> tuple[Tensor, None]:
        return message, None
