"""What `model=auto` is made of. Its members are jobs of their own, which `fits/auto.py` trains and blends."""

from typing import Any, Literal

from torch import nn

BudgetName = Literal["smoke", "quick", "hour", "one_seed", "paper"]


class Portfolio(nn.Module):
    """It has no layers. Its signature checks the keys of conf/model/auto.yaml."""

    batch_hops = 0  # each member declares its own

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        budget: BudgetName,
        most_epochs: dict[str, int],
        members: dict[str, Any],
    ) -> None:
        super().__init__()
