"""How much of the machine's arithmetic an epoch uses."""

import time
from contextlib import ExitStack
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import torch
from torch.utils.flop_counter import FlopCounterMode

from hetero_bench.nn import dense as products
from hetero_bench.nn import sparse
from hetero_bench.training.hardware.machine import usable_cores
from hetero_bench.training.loop import Trainer
from hetero_bench.training.task import Task


def product_rate(device: str) -> float:
    """Floating-point operations a second in a large float32 matrix product, on all cores: the best of five."""
    size = 2048 if device == "cpu" else 8192
    torch.set_num_threads(usable_cores())
    matrix, times = torch.randn(size, size, device=device), []
    for _ in range(5):
        started = time.perf_counter()
        float(products.product(matrix, matrix)[0, 0])
        times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times)


def epoch_operations(task: Task) -> int:
    """Those in the dense and sparse products of one replicate's epoch on the plain path, which skips no zeros."""
    training = Trainer(replace(task, settings=replace(task.settings, epochs=1))).build((task.replicates[0],))
    total = 0

    def counting(product: Any) -> Any:
        def counted(matrix: Any, dense: torch.Tensor, *others: Any) -> Any:
            nonlocal total
            total += 2 * len(getattr(matrix, "pattern", matrix).columns) * dense.shape[-1]
            return product(matrix, dense, *others)

        return counted

    with ExitStack() as stack:
        for owner, name in ((sparse.SparseMatrix, "multiply"), (sparse, "_sampled_product")):
            stack.enter_context(patch.object(owner, name, counting(getattr(owner, name))))
        stack.enter_context(patch.object(products, "prefers_onednn", lambda: False))  # the counter does not know it
        dense_products = stack.enter_context(FlopCounterMode(display=False))
        training.epoch()
    return total + dense_products.get_total_flops()
