"""Making one replicate of a model, and what can be told from it without training."""

import torch
from torch import Tensor, nn

from hetero_bench.training.task import ModelFactory


def build_model(factory: ModelFactory, features: int, classes: int, nodes: int) -> nn.Module:
    if getattr(getattr(factory, "func", factory), "takes_num_nodes", False):
        return factory(features, classes, nodes)
    return factory(features, classes)


def blank_model(factory: ModelFactory, features: int, classes: int, nodes: int = 2) -> nn.Module:
    """A replicate whose weights take no memory."""
    with torch.device("meta"), torch.random.fork_rng(devices=[]):  # a user's model is built on the CPU all the same
        return build_model(factory, features, classes, nodes)


def is_fitted(factory: ModelFactory) -> bool:
    """Whether scikit-learn fits the model in one go, so that it has no epochs and no optimiser."""
    return getattr(getattr(factory, "func", factory), "is_fitted", False)


def weights_of(model: nn.Module) -> dict[str, Tensor]:
    """The parameters and running statistics, which share the model's memory."""
    state = model.state_dict().items()
    return {name: value for name, value in state if isinstance(value, Tensor) and value.layout == torch.strided}
