import numpy as np
import torch
from torch import Tensor, nn

from hetero_bench.base.errors import Failure, UserError
from hetero_bench.data.edges import Edges, Neighbors
from hetero_bench.nn import Adjacency
from hetero_bench.nn.foreign import describe, foreign_parts
from hetero_bench.nn.seeding import own_generators, seed_generators
from hetero_bench.training.batching.sampling import Sampler
from hetero_bench.training.building import build_model, is_built_in
from hetero_bench.training.task import Task
from hetero_bench.training.traits import ModelFactory, Traits

PATH_NODES, MOST_HOPS = 200, 100  # of the graph on which a user's class is tried
USUAL_HOPS = 2


def fanout_of(model: nn.Module, factory: ModelFactory, task: Task) -> list[int | None]:
    if not foreign_parts(model):
        return task.settings.fanout_over(_declared_hops(model))
    read, exact = _found_hops(foreign_parts(model)[0].name, factory, task)
    fanout = task.settings.fanout_over(exact)
    return fanout[:read] if any(fanout) else fanout  # a sample is not exact in any case


def likely_hops(model: nn.Module) -> int:
    return USUAL_HOPS if foreign_parts(model) else _declared_hops(model)


def _declared_hops(model: nn.Module) -> int:
    traits, name = Traits.of(model), type(model).__name__
    if traits.batch_hops is not None:
        return traits.batch_hops
    if traits.is_fitted:
        raise _refusal(name, "it is fitted in one step")
    if is_built_in(model):
        raise _refusal(name, "it needs the whole graph at once")
    raise _refusal(name, "it does not declare batch_hops, the number of hops that it reads")


def _found_hops(name: str, factory: ModelFactory, task: Task) -> tuple[int, int]:
    """Find, on a path, the hops that the class reads and those that give its exact answer.

    A NaN shows how far the features travel. The exact answer may take one more hop, since PyG's layers count degrees
    in the edges that they get.
    """
    path, one_way = _path(task, "both"), _path(task, "in")
    end = np.array([PATH_NODES - 1])

    def on_batch(x: Tensor, graph: Adjacency, hops: int) -> Tensor:
        batch = Sampler(graph, [None] * hops).around(end, np.random.default_rng(0))
        return _seeded(model, x[batch.nodes], batch)

    def hops_of_a_nan(graph: Adjacency) -> int:
        logits = on_batch(x.index_fill(0, torch.as_tensor(end), torch.nan), graph, PATH_NODES)
        return max(logits.isnan().any(dim=1).nonzero().flatten().tolist(), default=0)

    with own_generators(), torch.no_grad():
        seed_generators(0)
        x = torch.rand(PATH_NODES, task.x.shape[1])
        try:
            model = build_model(factory, x.shape[1], task.num_classes, PATH_NODES, lambda: (x, path)).eval()
            if Traits.of(model).has_a_row_per_node:
                raise _refusal(name, "it takes num_nodes or the graph, and the nodes of a batch have other numbers")
            model(x, path)  # which settles the shapes of lazy layers
            expected = _seeded(model, x, path)[end]
            travelled = hops_of_a_nan(path)
            for exact in range(travelled, MOST_HOPS):
                if torch.allclose(on_batch(x, path, exact)[:1], expected, rtol=1e-4, atol=1e-6):
                    break
            else:
                raise _refusal(name, f"its answer for a node depends on nodes that are {MOST_HOPS} hops away or more")
            if hops_of_a_nan(one_way):  # on which nobody reads the end
                raise _refusal(name, "it also reads against the direction of the edges")
        except Failure:
            raise
        except Exception as error:
            cause = f"it fails on a part of a graph, as a layer with cached=True does ({describe(error)})"
            raise _refusal(name, cause) from error
    if not travelled:  # it may still pass precomputed features along the edges
        return exact, exact
    return max(travelled, exact - 1), exact


def _seeded(model: nn.Module, x: Tensor, graph: Adjacency) -> Tensor:
    seed_generators(0)
    return model(x, graph)


def _path(task: Task, neighbors: Neighbors) -> Adjacency:
    nodes = np.arange(PATH_NODES)
    links = np.stack([nodes[:-1], nodes[1:]])
    weight = None if task.edge_weight is None else np.ones(PATH_NODES - 1)
    attr = None if task.edge_attr is None else np.ones((PATH_NODES - 1, task.edge_attr.shape[1]))
    return Adjacency(Edges(links, weight, attr).messages(PATH_NODES, neighbors, self_loops=True), PATH_NODES)


def _refusal(name: str, cause: str) -> UserError:
    return UserError(f"{name} cannot train in batches, because {cause}. Use train.batch_size=null, or another model.")
