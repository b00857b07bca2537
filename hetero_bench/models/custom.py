"""The user's own model: any `torch.nn.Module`, which gets what its signatures ask for. See docs/own-model.md."""

import inspect
import operator
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from hetero_bench.base.adapter import Adapter
from hetero_bench.base.errors import UserError
from hetero_bench.base.importing import Scope
from hetero_bench.models import asking
from hetero_bench.models.precomputed import precomputed, rows_of
from hetero_bench.models.templates import filled, references
from hetero_bench.nn import Adjacency, NodeFeatures
from hetero_bench.nn.batch import Batch
from hetero_bench.nn.foreign import Foreign, accepted_arguments

# The `model.*` keys that every model has, and what PyG calls them.
PYG_NAMES = {"hidden": "hidden_channels", "layers": "num_layers", "dropout": "dropout"}
RESERVED_READINGS = {"logits", "split", "seed", "format", "file", "allow_pickle"}
SOFTMAX_TOLERANCE, LEAST_PROBABILITY = 0.02, 1e-20  # the first allows for 16 bits


def unused_keys(cls: Any, adapter: Adapter) -> list[str]:
    asked = {*(accepted_arguments(cls)[0].keys() - (adapter.init or {})), *_asked_elsewhere(cls, adapter)}
    return [key for key, name in PYG_NAMES.items() if not asked & {key, name}]


def own_defaults(cls: Any, adapter: Adapter) -> dict[str, Any]:
    """Return the numbers that its constructor declares for the keys that every model has."""
    named = accepted_arguments(cls)[0]
    taken = {key: named.get(name) or named.get(key) for key, name in PYG_NAMES.items()}
    declared = {key: each.default for key, each in taken.items() if each and each.name not in (adapter.init or {})}
    return {key: value for key, value in declared.items() if type(value) in (int, float) and value >= 0}


def _asked_elsewhere(cls: Any, adapter: Adapter) -> set[str]:
    return {*asking.precompute_parameters(cls), *references([adapter.init, adapter.forward])}


class Custom(nn.Module):
    """It wraps `cls` for the trainer. A key of `PYG_NAMES` that `cls` does not take must keep its `usual` value."""

    takes_num_nodes = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        nodes: int = 2,
        /,
        *,
        cls: Any,
        usual: dict[str, Any],
        adapter: Adapter = Adapter(),  # noqa: B008
        own_scope: Scope = Scope(),  # noqa: B008
        **keys: Any,
    ) -> None:
        super().__init__()
        unused = unused_keys(cls, adapter)
        for key in unused:
            if keys[key] != usual[key]:
                raise UserError(
                    f"{cls.__name__} has no argument {PYG_NAMES[key]}, so model.{key} would change nothing. "
                    f"Leave it as it is, or hand ${PYG_NAMES[key]} to an argument in model.adapter.init."
                )
        self.cls, self.adapter = cls, adapter
        self.given_keys = {key: value for key, value in keys.items() if key not in unused}
        self.keys = {"in_channels": in_channels, "out_channels": out_channels, "num_nodes": nodes}
        self.keys |= {name: keys[key] for key, name in PYG_NAMES.items()} | keys
        offered = dict.fromkeys([*self.keys, *(() if adapter.as_begun else (*asking.GRAPH, asking.DEVICE))])
        added = keys.keys() - PYG_NAMES.keys() - _asked_elsewhere(cls, adapter)
        self.arguments = asking.constructor_arguments(cls, offered, added, adapter.init)
        self.needs = set(references(self.arguments)) - self.keys.keys()
        self.has_a_row_per_node = "num_nodes" in references(self.arguments) or bool(self.needs - {asking.DEVICE})
        self.foreign = Foreign(cls.__name__, "model", out_channels, own_scope)
        self.stage_epochs: tuple[int, ...] = ()
        if not self.needs:
            self._build(self.keys)
        self.labels: Tensor | None = None
        self.offered: dict[str, Any] = {}
        self.made: dict[str, Any] = {}  # by its precompute, of the whole graph
        self.offered_for: tuple[Tensor | None, ...] = None, None
        self.asked = asking.Asked([], {})
        self.extra_loss: Tensor | float = 0.0
        self.gives_probabilities: dict[bool, bool] = {}  # in training and in evaluation, as its first passes show

    def take_graph(self, x: NodeFeatures, graph: Adjacency) -> None:
        """A class whose constructor `needs` the graph or the device is only built now."""
        parameters = accepted_arguments(self.cls)[0]
        offered = {"edge_index": graph.edge_index.clone(), asking.DEVICE: torch.device(graph.device)}
        if self.needs & {"x", asking.DATA}:
            offered["x"] = x.clone() if isinstance(x, Tensor) else x.to_dense()
        self._build(offered | asking.graph_values(parameters, self.needs, graph, self.adapter.normalize) | self.keys)

    def _build(self, offered: Mapping[str, Any]) -> None:
        arguments = filled(self.arguments, lambda name: asking.value_of(name, offered))
        self.foreign.build(self.cls, arguments, resets=not self.adapter.verbatim)
        self.stage_epochs = self._stage_epochs()

    @property
    def call(self) -> str:
        """Describe how the class is built."""
        arguments = filled(self.arguments, lambda name: self.keys.get(name, f"${name}"))
        return f"{self.foreign.name}({', '.join(f'{name}={value}' for name, value in arguments.items())})"

    def take_labels(self, labels: Tensor) -> None:
        self.labels = labels

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        offered = self._offered_for(x, graph)
        edge_tensors = [offered.get(name) for name in ("edge_index", "edge_weight")]
        out = self.foreign.run(lambda: self.asked.call(self.foreign.module, self.keys | offered), graph, edge_tensors)
        if self.adapter.logits is not None:
            out = self._picked(out)
        elif isinstance(out, tuple) and len(out) == 2:
            out, extra_loss = out
            extra_loss = self._one_number(extra_loss, "The second value that it returns is added to the loss")
            if self.training:
                self.extra_loss = extra_loss
        return self._as_logits(self.foreign.checked(out, graph.num_nodes))

    def _picked(self, out: Any) -> Any:
        key = self.adapter.logits
        if isinstance(out, Tensor):  # many a class returns more only in training
            return out
        try:
            return out[key]
        except (LookupError, TypeError) as error:
            cause = f"{self.foreign.name} returned a {type(out).__name__} that has no item {key!r}."
            raise UserError(cause, "Give the logits' key, or their position from 0.", "model.adapter.logits") from error

    def _as_logits(self, out: Tensor) -> Tensor:
        """The loss takes a softmax, and a second one would flatten the first."""
        if self.training not in self.gives_probabilities:
            is_softmax = bool((out >= 0).all() & ((out.sum(dim=1) - 1).abs() < SOFTMAX_TOLERANCE).all())
            self.gives_probabilities[self.training] = is_softmax and not self.adapter.verbatim
        return (out + LEAST_PROBABILITY).log() if self.gives_probabilities[self.training] else out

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
        return "y" in (*references(list(self.asked)), *asking.precompute_parameters(type(self.foreign.module)))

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
        module, adapter = self.foreign.module, self.adapter
        features = x.clone() if isinstance(x, Tensor) else self.foreign.as_tensor(x)
        labels = rows_of(self.labels, graph) if isinstance(graph, Batch) else self.labels
        if labels is None:
            labels = torch.full((graph.num_nodes,), -1, device=graph.device)
        if asking.has_precompute(type(module)) and not isinstance(graph, Batch):
            self.made = precomputed(type(module), x, graph, labels, self.keys, adapter.normalize)
        made = rows_of(self.made, graph) if isinstance(graph, Batch) else self.made
        offered = {"x": features, "edge_index": graph.edge_index.clone(), "y": labels, "train_mask": labels >= 0}
        parameters = dict(inspect.signature(module.forward).parameters)
        names = {*(parameters.keys() - (adapter.forward or {})), *references(adapter.forward)} - made.keys()
        if "edge_index" in made:  # the graph's weights would not fit other edges
            names -= {asking.DATA, *asking.OF_THE_EDGES}
        offered |= asking.graph_values(parameters, names, graph, adapter.normalize) | made
        offered.setdefault(asking.DEVICE, torch.device(graph.device))
        on_offer = {*offered, asking.DATA, *asking.MATRICES}
        self.asked = asking.forward_arguments(module, on_offer, [*self.keys, *asking.OF_THE_EDGES], adapter.forward)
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
            "to save a tensor, put it in self.readings; to ignore it, set model.adapter.logits=0."
        )
