from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from hetero_bench.data.graph import Size
from hetero_bench.data.relations import Embedding

if TYPE_CHECKING:  # reading a config must not need torch
    from torch import Tensor, nn

ModelFactory = Callable[..., "nn.Module"]  # see `build_model`


@dataclass(frozen=True)
class Traits:
    """A model declares a trait by having an attribute or a method of that name, and otherwise gets the default."""

    # These two are attributes of the class, since they are needed before a model is built.
    takes_num_nodes: bool = False  # as the third argument of its constructor
    is_fitted: bool = False  # by scikit-learn in one go, so that it has no epochs and no optimiser

    ignores_graph: bool = False  # its nodes have no bearing on each other, so it runs only on those that are scored
    has_a_row_per_node: bool = False  # of weights, so that it cannot score new nodes
    reads_labels: bool = False  # of the training nodes. For a user's class, this is known after its first pass
    most_nodes: int | None = None  # a larger graph is refused
    batch_hops: int | None = None  # no node further away bears on a node's logits. Without it, batches are refused
    reads_both_ways: bool = False  # it also reads against the edges, so a batch needs `reversed`
    relations: Embedding | None = None  # `graph.edges` is then Geom-GCN's typed graph for this embedding
    # The least and the most memory that one replicate takes, beyond what its layers show.
    working_bytes: Callable[[Size], tuple[int, int]] = lambda size: (0, 0)
    # Only its `Dropout` blocks read their `rate`, so the rows of a stack may differ in it. Built-in models are
    # known to keep to this, and need not declare it.
    allows_mixed_dropout: bool = False
    rounds_as_alone: bool = False  # in any stack, if the fused kernels run and each row is updated by itself

    take_labels: Callable[["Tensor"], None] | None = None  # gets the training labels, and -1 on every other node
    penalty: Callable[[], "Tensor | float"] | None = None  # a term for each replicate, which is added to the loss
    # As `torch.optim` takes them, for parameters with a learning rate or a weight decay of their own.
    parameter_groups: Callable[[], list[dict[str, Any]]] = list
    stage_epochs: Sequence[int] = ()  # of each stage but the last. A stage starts from the best epoch so far
    begin_stage: Callable[[int], None] = lambda stage: None

    @classmethod
    def of(cls, model: object) -> "Traits":
        declared = [field.name for field in fields(cls) if hasattr(model, field.name)]
        return cls(**{name: getattr(model, name) for name in declared})

    @classmethod
    def of_class(cls, factory: ModelFactory) -> "Traits":
        """Only `takes_num_nodes` and `is_fitted` are sure to be those of the models that it builds."""
        return cls.of(factory.func if isinstance(factory, partial) else factory)

    @property
    def stage_starts(self) -> list[int]:
        return list(accumulate(self.stage_epochs))


def readings_of(model: "nn.Module") -> Mapping[str, "Tensor"]:
    """Return the tensors that a model kept of its last pass. They are no trait, as each pass may replace them."""
    return getattr(model, "readings", {})
