"""Making one replicate of a model, and what can be told from it without training."""

import torch
from torch import Tensor, nn

from hetero_bench.nn.foreign import foreign_parts
from hetero_bench.training.traits import ModelFactory, Traits


def build_model(factory: ModelFactory, features: int, classes: int, nodes: int) -> nn.Module:
    if Traits.of_class(factory).takes_num_nodes:
        return factory(features, classes, nodes)
    return factory(features, classes)


def blank_model(factory: ModelFactory, features: int, classes: int, nodes: int = 2) -> nn.Module:
    with torch.device("meta"), torch.random.fork_rng(devices=[]):  # a user's model is built on the CPU all the same
        return build_model(factory, features, classes, nodes)


def is_fitted(factory: ModelFactory) -> bool:
    return Traits.of_class(factory).is_fitted


def is_built_in(model: nn.Module) -> bool:
    ours = ("hetero_bench.models.", "hetero_bench.nn.", "torch.nn.")
    return all(type(module).__module__.startswith(ours) for module in model.modules()) and not foreign_parts(model)


def weights_of(model: nn.Module) -> dict[str, Tensor]:
    """The parameters and running statistics that come back share the model's memory."""
    state = model.state_dict().items()
    return {name: value for name, value in state if isinstance(value, Tensor) and value.layout == torch.strided}
