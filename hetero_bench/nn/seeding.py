"""A user's class may draw from torch's, NumPy's or Python's global generator."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch

from hetero_bench.base.errors import UserError
from hetero_bench.base.watching import replacing


def seed_generators(seed: int, device: torch.device | str = "cpu") -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.default_generator.manual_seed(seed)
    if torch.device(device).type == "cuda":
        torch.cuda.manual_seed(seed)


@contextmanager
def own_generators(device: torch.device | str = "cpu") -> Iterator[None]:
    """The block leaves them as it found them."""
    with ExitStack() as undo, torch.random.fork_rng(devices=[device] if torch.device(device).type == "cuda" else []):
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        yield


@contextmanager
def shifting_seeds(name: str) -> Iterator[None]:
    """The replicate's seed is added to any that the block sets, or all replicates would be the same."""
    seeds = [torch.initial_seed()]

    def shifted(usual: Any, seed: Any = None) -> Any:
        seeds.append((seeds[0] + (int(seed) if isinstance(seed, int | np.integer) else 0)) % 2**32)
        return usual(seeds[-1])

    with ExitStack() as undo:
        for owner in (torch, torch.random, torch.cuda):
            undo.enter_context(replacing(owner, "manual_seed", shifted))
        undo.enter_context(replacing(np.random, "seed", shifted))
        undo.enter_context(replacing(random, "seed", shifted))
        yield
    if torch.initial_seed() not in seeds:
        raise UserError(f"{name} sets torch's seed, so all its replicates would be the same.", "Remove that line.")
