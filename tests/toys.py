"""Small graphs and tasks. Nothing here needs Hydra, so that the engine's tests run wherever torch does."""

import numpy as np
import scipy.sparse as sp
import torch

from hetero_bench.config import builtin
from hetero_bench.data.graph import Graph
from hetero_bench.data.splits import SplitSettings, random_splits
from hetero_bench.data.synthetic import Synthetic
from hetero_bench.data.transforms import GraphSettings
from hetero_bench.nn import Adjacency, SparseMatrix
from hetero_bench.training.building import build_model
from hetero_bench.training.plan import make_plan, rows_of
from hetero_bench.training.settings import TrainSettings
from hetero_bench.training.task import Task
from hetero_bench.training.workers.driver import Listener, train_rows

factory = builtin.model_factory
# The other two Geom-GCNs differ from the first only in the file that they read.
NOT_NETWORKS = "custom", "auto", "logreg", "trees", "link", "svd", "vote"
MODELS = [name for name in builtin.options("model") if name not in (*NOT_NETWORKS, "geom_gcn_p", "geom_gcn_s")]

# u -> v: v reads u. Node 0 reads nobody, nobody reads node 5, node 3 has a loop, and node 6 is isolated.
EDGES = np.array([(0, 1), (0, 2), (1, 2), (2, 1), (2, 3), (3, 3), (3, 4), (1, 4), (4, 5), (0, 5)]).T
NODES, FEATURES, CLASSES = 7, 20, 3


def toy_inputs(sparse=False, edges=EDGES):
    """Dense features, and the same features and the graph as a model takes them, in double precision."""
    random = np.random.default_rng(0)
    x = random.normal(size=(NODES, FEATURES)) * (random.random((NODES, FEATURES)) < 0.4)
    features = SparseMatrix.from_scipy(sp.csr_array(x)) if sparse else torch.from_numpy(x)
    return torch.from_numpy(x), (features, Adjacency(edges, NODES, dtype=np.float64))


def dense_adjacency(edges=EDGES):
    """Row i marks whom i reads."""
    matrix = torch.zeros(NODES, NODES, dtype=torch.float64)
    matrix[edges[1], edges[0]] = 1
    return matrix


def toy_model(name, **changes):
    """In evaluation mode, with every parameter moved off its starting value so that none can be ignored."""
    torch.manual_seed(0)
    model = build_model(factory(name, **changes), FEATURES, CLASSES, NODES).double().eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.2 * torch.randn_like(parameter)
    return model


def assert_same_function(model, ours, expected):
    """Equal outputs, and equal gradients for each of the model's parameters."""
    torch.testing.assert_close(ours, expected)
    direction = torch.randn_like(ours)
    parameters = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
    gradients = [torch.autograd.grad(out, list(parameters.values()), direction) for out in (ours, expected)]
    torch.testing.assert_close(*(dict(zip(parameters, found, strict=True)) for found in gradients))


def affine(linear, x):
    return x @ linear.matrix + (0 if linear.bias is None else linear.bias)


def small_graph(sparse=True, nodes=120, classes=3):
    """Sparse features are noisy words of a class."""
    graph = Synthetic(num_nodes=nodes, num_classes=classes, m=3).generate()
    if not sparse:
        return graph
    chance = 0.05 + 0.1 * (np.arange(90) % classes == graph.y[:, None])
    x = np.random.default_rng(0).random(chance.shape) < chance
    return Graph.create(x.astype(np.float32), graph.y, graph.edge_index, directed=False)


def weighted(graph):
    """With a weight for each edge, the same in both directions."""
    weights = 0.25 + graph.edge_index.sum(axis=0) % 5
    return Graph.create(graph.x, graph.y, graph.edge_index, directed=graph.directed, edge_weight=weights)


def small_task(model="cagnn_gcn", graph=None, splits=3, seed=0, score="accuracy", **settings):
    graph = graph or small_graph()
    return Task.create(
        graph,
        random_splits(graph.y, SplitSettings(count=splits)) if isinstance(splits, int) else splits,
        factory(model) if isinstance(model, str) else model,
        GraphSettings(),
        TrainSettings(**{"epochs": 8, "device": "cpu"} | settings),
        score,
        seed,
    )


def trained(task):
    """Train all replicates as a job would, and return the listener, which has their outcomes."""
    plan, listener = make_plan(task), Listener()
    train_rows(rows_of(task, plan), plan.devices, listener)
    return listener
