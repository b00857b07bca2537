from dataclasses import dataclass, replace

import torch

from hetero_bench.base import memory
from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import Size
from hetero_bench.nn.foreign import foreign_parts
from hetero_bench.nn.norms import BatchNorm, LayerNorm, UnitLength
from hetero_bench.training.batching.reach import likely_hops
from hetero_bench.training.building import blank_model
from hetero_bench.training.settings import TrainSettings
from hetero_bench.training.traits import ModelFactory, Traits

# Bytes for each number that a layer or a norm puts out. A measured peak lies between the two: see docs/speed.md.
LEAST_STATE_BYTES, MOST_STATE_BYTES = 11, 24
SPILLED_STATES = 4  # as wide as the widest, which a training that spills still holds at once
HOST_MARGIN = 1.35  # the peaks that were measured on a CPU lie up to this far above the least estimate
LEAST_EVALUATED_STATES, MOST_EVALUATED_STATES = 5, 10  # as wide as the widest, which an evaluation holds at once
CURVE_BYTES = 24  # for each epoch
SIZE_KEYS = ("hidden", "layers", "heads", "kernel", "hops")
GPU_SHARE = 0.85  # the rest is for the context, the libraries' workspaces and the gaps between tensors


@dataclass(frozen=True)
class Footprint:
    """A job is refused if `least` cannot fit; stacks and processes are planned so that `most` does."""

    least: int
    most: int
    weights: int  # the part of both that is one copy of the parameters
    spillable: int  # the numbers that the layers put out, and that a spill keeps out of memory
    stackable: bool
    remedy: str  # for a replicate that does not fit

    @classmethod
    def of(
        cls, factory: ModelFactory, size: Size, epochs: int = 0, settings: TrainSettings | None = None
    ) -> "Footprint":
        """Estimate a training on the whole graph, unless the `settings` ask for batches."""
        model = blank_model(factory, size.features, size.classes, size.nodes)
        traits = Traits.of(model)
        if traits.most_nodes is not None and size.nodes > traits.most_nodes:
            raise UserError(
                f"This model takes graphs of at most {traits.most_nodes:,} nodes, and this one has {size.nodes:,}. "
                "Use another model."
            )
        layers = [module for module in model.modules() if "weight" in dict(module.named_parameters(recurse=False))]
        widths = [getattr(layer, "out_channels", getattr(layer, "out_features", 0)) for layer in layers]
        norms = sum(isinstance(module, UnitLength | BatchNorm | LayerNorm) for module in model.modules())
        widest = max(widths, default=0)
        inputs = [getattr(layer, "in_channels", 0) for layer in layers]
        # The inputs that are several states side by side.
        joined = [width for width in inputs if width > 2 * widest and width not in (size.features, size.nodes)]
        per_node = sum(widths) + sum(joined) + norms * widest
        states = size.nodes * per_node
        weights = 4 * sum(p.numel() for p in model.parameters() if not torch.nn.parameter.is_lazy(p))
        # A weight has a gradient and two moments; an edge or a stored feature has indices and a transpose.
        fixed = 4 * weights + CURVE_BYTES * epochs
        entries = size.edges + size.stored_features
        if settings and settings.batch_size:
            fixed += weights  # their mean over an epoch
            fanout = settings.fanout_over(likely_hops(model))
            fewest, likely = (_batch_nodes(size, settings.batch_size, hops) for hops in (fanout[:1], fanout))
            step = LEAST_STATE_BYTES * per_node * fewest
            evaluation = 4 * size.nodes * min(per_node, LEAST_EVALUATED_STATES * widest)
            most = MOST_STATE_BYTES * per_node * likely
            most += 4 * size.nodes * (MOST_EVALUATED_STATES * widest + 3 * sum(joined))
            remedy = "Lower train.batch_size or train.fanout."
            if evaluation > step:
                remedy = f"Even in batches, the whole graph is scored at once. {_shrink(factory)}"
            return cls(
                least=fixed + max(step, evaluation) + 8 * entries,
                most=fixed + most + 32 * entries,
                weights=weights,
                spillable=0,
                stackable=False,
                remedy=remedy,
            )
        least_working, most_working = traits.working_bytes(size)
        least = fixed + least_working + LEAST_STATE_BYTES * states + 8 * entries
        most = fixed + most_working + MOST_STATE_BYTES * states + 64 * entries
        remedy = "Lower train.epochs." if 2 * CURVE_BYTES * epochs > least else _shrink(factory)
        if traits.batch_hops is not None and 2 * LEAST_STATE_BYTES * states > least:
            remedy += " Or train in batches, with train.batch_size=256."
        spillable = max(0, states - size.nodes * (SPILLED_STATES * widest + max(joined, default=0)))
        return cls(least, most, weights, spillable, not (foreign_parts(model) or traits.is_fitted), remedy)

    def spills(self, settings: TrainSettings, device: torch.device) -> bool:
        """Resolve `train.spill`. A GPU that runs out can try again, but a host kills the process."""
        if settings.spill != "auto":
            return settings.spill
        needed = self.least if device.type == "cuda" else HOST_MARGIN * self.least
        return self.spillable > 0 and needed > usable_bytes(device)

    def under(self, settings: TrainSettings, device: torch.device) -> "Footprint":
        """Return what is left of it if the training spills there."""
        spilled = replace(
            self,
            least=self.least - LEAST_STATE_BYTES * self.spillable,
            most=self.most - MOST_STATE_BYTES * self.spillable,
        )
        if self.spills(settings, device):
            return spilled
        if settings.spill is False and spilled.least <= usable_bytes(device):
            return replace(self, remedy="Set train.spill=auto, which gives the same results in less memory.")
        return self

    def require(self, device: torch.device, stack: int = 1, workers: int = 1) -> None:
        """A GPU's stack is halved until it fits, so there one replicate is all that must."""
        on_gpu = device.type == "cuda"
        at_once = 1 if on_gpu else stack * workers
        remedy = self.remedy
        if at_once > 1 and self.least <= usable_bytes(device):
            remedy = "Lower train.stack or train.workers."
        memory.require(self.least * at_once, usable_bytes(device), f"Training on {device}", remedy, on_gpu)


def _batch_nodes(size: Size, batch_size: int, fanout: list[int | None]) -> int:
    """Count as if every node had the mean degree, and no two shared a neighbour."""
    degree = size.edges / size.nodes
    nodes = reached = float(batch_size)
    for most in fanout:
        reached = min(size.nodes, reached * min(degree, most or degree))
        nodes += reached
    return min(size.nodes, int(nodes))


def _shrink(factory: ModelFactory) -> str:
    if Traits.of_class(factory).is_fitted:
        return "Use another model, or a graph with fewer nodes or classes."
    arguments = getattr(factory, "keywords", {})
    sizes = [f"model.{key}" for key in SIZE_KEYS if key in arguments] or ["the model's size"]
    return f"Lower {' or '.join(sizes)}, or use a smaller graph."


def outcome_bytes(size: Size, epochs: int) -> int:
    return 4 * size.nodes * size.classes + CURVE_BYTES * epochs


def require_room_for_outcomes(size: Size, epochs: int, replicates: int) -> None:
    """Each replicate's logits and curves stay in memory until the job ends."""
    needed = replicates * outcome_bytes(size, epochs)
    remedy = "Lower train.seeds, split.count or train.epochs."
    memory.require(needed, memory.available_bytes(), f"Keeping the results of {replicates:,} replicates", remedy)


def usable_bytes(device: torch.device) -> int:
    """A GPU is taken to be empty, as `devices` leaves out the full ones. On one that is not, stacks are halved."""
    if device.type != "cuda":
        return memory.available_bytes()
    return int(GPU_SHARE * torch.cuda.get_device_properties(device.index or 0).total_memory)
