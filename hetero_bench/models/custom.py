"""The user's own model: any `torch.nn.Module`, which gets what its signatures ask for. See docs/own-model.md."""

import operator
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from hetero_bench.base.errors import UserError
from hetero_bench.models import asking
from hetero_bench.models.precomputed import precomputed, rows_of
from hetero_bench.nn import Adjacency, NodeFeatures
from hetero_bench.nn.batch import Batch
from hetero_bench.nn.foreign import Foreign, accepted_arguments

# The `model.*` keys that every model has, and what PyG calls them.
PYG_NAMES = {"hidden": "hidden_channels", "layers": "num_layers", "dropout": "dropout"}
RESERVED_READINGS = {"logits", "split", "seed", "format", "file", "allow_pickle"}


def unused_keys(cls: type[nn.Module]) -> list[str]:
    asked = {*accepted_arguments(cls)[0], *asking.precompute_parameters(cls)}
    return [key for key, name in PYG_NAMES.items() if not asked & {key, name}]


class Custom(nn.Module):
    """It wraps `cls` for the trainer. A key of `PYG_NAMES` that `cls` does not take must keep its `usual` value."""

    takes_num_nodes = True

    def __init__(
        self, in_channels: int, out_channels: int, nodes: int = 2, /, *, cls: type, usual: dict[str, Any], **keys: Any
    ) -> None:
        super().__init__()
        for key in unused_keys(cls):
            if keys[key] != usual[key]:
                raise UserError(
                    f"{cls.__name__} has no argument {PYG_NAMES[key]}, so model.{key} would change nothing. "
                    "Leave it as it is, or add that argument."
                )
        self.given_keys = {key: value for key, value in keys.items() if key not in unused_keys(cls)}
        self.keys = {"in_channels": in_channels, "out_channels": out_channels, "num_nodes": nodes}
        self.keys |= {name: keys[key] for key, name in PYG_NAMES.items()} | keys
        arguments = asking.constructor_arguments(cls, self.keys, added=keys.keys() - PYG_NAMES.keys())
        self.foreign = Foreign(cls, arguments, "model", out_channels)
        self.has_a_row_per_node = "num_nodes" in arguments
        self.stage_epochs = self._stage_epochs()
        self.labels: Tensor | None = None
        self.offered: dict[str, Any] = {}
        self.made: dict[str, Any] = {}  # by its precompute, of the whole graph
        self.offered_for: tuple[Tensor | None, ...] = None, None
        self.asked = asking.Asked([], [])
        self.extra_loss: Tensor | float = 0.0

    def take_labels(self, labels: Tensor) -> None:
        self.labels = labels

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        offered = self._offered_for(x, graph)
        edge_tensors = [offered.get(name) for name in ("edge_index", "edge_weight")]
        out = self.foreign.run(lambda: self.asked.call(self.foreign.module, offered), graph, edge_tensors)
        if isinstance(out, tuple) and len(out) == 2:
            out, extra_loss = out
            extra_loss = self._one_number(extra_loss, "The second value that it returns is added to the loss")
            if self.training:
                self.extra_loss = extra_loss
        return self.foreign.checked(out, graph.num_nodes)

    def penalty(self) -> Tensor | float:
        total, self.extra_loss = self.extra_loss, 0.0
        if callable(penalty := getattr(self.foreign.module, "penalty", None)):
            total = total + self._one_number(penalty(), "Its penalty() is added to the loss")
        return total

    @property
    def readings(self) -> Mapping[str, Tensor]:
        readings = getattr(self.foreign.module, "readings", None) or {}
        is_valid = isinstance(readings, Mapping) and all(isinstance(value, Tensor) for value in readings.values())
        if not is_valid or not all(str(name).isidentifier() and name not in RESERVED_READINGS for name in readings):
            raise UserError(
                f"{self.foreign.name}.readings must be a dict of tensors, as in {{'embedding': h}}. "
                f"Its keys must be plain names, and none of {', '.join(sorted(RESERVED_READINGS))}."
            )
        return readings

    @property
    def reads_labels(self) -> bool:
        return "y" in (*self.asked.by_position, *self.asked.by_name)

    def parameter_groups(self) -> list[dict[str, Any]]:
        return list(getattr(self.foreign.module, "parameter_groups", list)())

    def begin_stage(self, stage: int) -> None:
        self.foreign.module.begin_stage(stage)  # type: ignore[operator]

    def _offered_for(self, x: NodeFeatures, graph: Adjacency) -> dict[str, Any]:
        """What a class gets of the whole graph stays the same from pass to pass, as it does in a plain loop."""
        if isinstance(graph, Batch):
            return self._prepare(x, graph)
        inputs = x if isinstance(x, Tensor) else x.values, graph.edge_index
        if not all(map(operator.is_, inputs, self.offered_for)):
            self.offered, self.offered_for = self._prepare(x, graph), inputs
        return self.offered

    def _prepare(self, x: NodeFeatures, graph: Adjacency) -> dict[str, Any]:
        """The tensors are copies, which no other replicate sees if the model changes them in place."""
        module = self.foreign.module
        features = x.clone() if isinstance(x, Tensor) else self.foreign.as_tensor(x)
        labels = self.labels
        if isinstance(graph, Batch):
            made = rows_of(self.made, graph)
            labels = rows_of(labels, graph)
        else:
            has_precompute = asking.has_precompute(type(module))
            made = self.made = precomputed(type(module), x, graph, self.keys) if has_precompute else {}
        if labels is None:
            labels = torch.full((graph.num_nodes,), -1, device=graph.device)
        offered = {"x": features, "edge_index": graph.edge_index.clone(), "y": labels, "train_mask": labels >= 0}
        if "edge_index" not in made:  # the graph's weights would not fit other edges
            offered |= asking.edge_values(module.forward, graph, taken=made)
        offered |= made
        self.asked = asking.forward_arguments(module, offered)
        return offered

    def _stage_epochs(self) -> tuple[int, ...]:
        module: Any = self.foreign.module
        if not hasattr(module, "begin_stage") and not hasattr(module, "stage_epochs"):
            return ()
        epochs = getattr(module, "stage_epochs", None)
        is_valid = isinstance(epochs, list | tuple) and all(isinstance(count, int) and count > 0 for count in epochs)
        if not is_valid or not hasattr(module, "begin_stage"):
            raise UserError(
                f"To train in stages, {self.foreign.name} needs both a method begin_stage(stage) and stage_epochs, "
                "a list of the epochs of each stage but the last."
            )
        return tuple(module.stage_epochs)

    def _one_number(self, value: Any, role: str) -> Tensor | float:
        if isinstance(value, Tensor) and value.numel() == 1:
            return value.reshape(())
        if value is None or isinstance(value, int | float):
            return value or 0.0
        found = f"shape {tuple(value.shape)}" if isinstance(value, Tensor) else f"a {type(value).__name__}"
        raise UserError(
            f"{self.foreign.name} gave {found} where one number is needed. {role}; "
            "to save a tensor, put it in self.readings."
        )
