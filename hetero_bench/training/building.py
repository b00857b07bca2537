from collections.abc import Callable

import torch
from torch import Tensor, nn

from hetero_bench.models.custom import Custom
from hetero_bench.nn import Adjacency, NodeFeatures
from hetero_bench.nn.foreign import foreign_parts
from hetero_bench.nn.seeding import own_generators
from hetero_bench.training.traits import ModelFactory, Traits


def build_model(
    factory: ModelFactory,
    features: int,
    classes: int,
    nodes: int,
    inputs: Callable[[], tuple[NodeFeatures, Adjacency]] | None = None,
) -> nn.Module:
    """Without `inputs`, a user's class that `needs_inputs` is left unbuilt, and the model is an empty shell."""
    sizes = (features, classes, nodes) if Traits.of_class(factory).takes_num_nodes else (features, classes)
    model = factory(*sizes)
    if inputs and isinstance(model, Custom) and model.needs:
        model.take_graph(*inputs())
    return model


def needs_inputs(model: nn.Module) -> bool:
    return isinstance(model, Custom) and bool(model.needs)


def blank_model(factory: ModelFactory, features: int, classes: int, nodes: int = 2) -> nn.Module:
    with torch.device("meta"), own_generators():  # a user's model is built on the CPU all the same
        return build_model(factory, features, classes, nodes)


def is_fitted(factory: ModelFactory) -> bool:
    return Traits.of_class(factory).is_fitted


def is_built_in(model: nn.Module) -> bool:
    ours = ("hetero_bench.models.", "hetero_bench.nn.", "torch.nn.")
    return all(type(module).__module__.startswith(ours) for module in model.modules()) and not foreign_parts(model)


def has_users_code(model: nn.Module) -> bool:
    classes = [model.cls] if isinstance(model, Custom) else [type(part.module) for part in foreign_parts(model)]
    return any(not cls.__module__.startswith("torch_geometric.") for cls in classes)


def weights_of(model: nn.Module) -> dict[str, Tensor]:
    """The parameters and running statistics that come back share the model's memory."""
    state = model.state_dict().items()
    return {name: value for name, value in state if isinstance(value, Tensor) and value.layout == torch.strided}
