"""The user's own model: any `torch.nn.Module` in PyG's convention."""

from typing import Any

from torch import Tensor, nn

from hetero_bench.base.errors import UserError
from hetero_bench.nn import Adjacency, NodeFeatures
from hetero_bench.nn.foreign import Foreign, accepted_arguments

# The `model.*` keys that every model has, and what PyG calls them.
PYG_NAMES = {"hidden": "hidden_channels", "layers": "num_layers", "dropout": "dropout"}


class Custom(nn.Module):
    """Calls `cls(in_channels=…, out_channels=…, **arguments)` as `model(x, edge_index)`, with dense features.

    A key of `PYG_NAMES` is passed if the class accepts it. If not, it must have its `usual` value.
    """

    def __init__(
        self, in_channels: int, out_channels: int, *, cls: type[nn.Module], usual: dict[str, Any], **arguments: Any
    ) -> None:
        super().__init__()
        named, open_ended = accepted_arguments(cls)
        if not open_ended and not {"in_channels", "out_channels"} <= named.keys():
            raise UserError(
                f"{cls.__name__} must take in_channels and out_channels, but takes ({', '.join(named)}). Rename them."
            )
        passed = {"in_channels": in_channels, "out_channels": out_channels}
        for key, name in PYG_NAMES.items():
            value = arguments.pop(key)
            if accepted := [option for option in (name, key) if option in named]:
                passed[accepted[0]] = value
            elif value != usual[key]:
                raise UserError(
                    f"{cls.__name__} has no argument {name}, so model.{key} would change nothing. Leave it as it is; "
                    f"sweep.space.model.{key}=null takes it out of a sweep."
                )
        self.foreign = Foreign(cls, passed | arguments, "model", out_channels)
        self.features: Tensor | None = None

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        if self.features is None:  # a copy, which no other replicate sees if the model changes it in place
            self.features = x.clone() if isinstance(x, Tensor) else x.to_dense()
        return self.foreign(self.features, graph)
