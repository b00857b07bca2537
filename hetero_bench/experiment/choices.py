import numpy as np

from hetero_bench.base.errors import UserError, listing
from hetero_bench.config import builtin
from hetero_bench.config.schema import Config
from hetero_bench.data.graph import Graph
from hetero_bench.data.own.pyg import Pyg
from hetero_bench.data.splits import Split, Splits
from hetero_bench.training.scoring.scores import ACCURACY, BALANCED_ACCURACY, DOMINANT, Score, for_rare_classes

FEWEST_RARE = 3  # training and validation nodes; with fewer, a random split's test nodes may lack the class
PYG_CLASSES = ("LINKXDataset", "GraphLandDataset", "PygNodePropPredDataset")


def with_direction(config: Config) -> Config:
    """Where a direction can be of use, edges that have one keep it."""
    uses_direction = config.model.is_portfolio or config.model.id == "dir_gnn" or config.command == "diagnose"
    if uses_direction and getattr(config.dataset.reader, "directed", False) is None:
        return config.with_values({"dataset.directed": "auto"})
    return config


def choose_score(graph: Graph, splits: Splits) -> tuple[Score, str]:
    """Return the score, and a note that says why. Each split chooses without its test labels, so all must agree."""
    score, *others = {_score_of(graph, split) for split in splits.members}
    if others:
        keys = " or ".join(sorted(f"dataset.score={each.key}" for each in (score, *others)))
        raise UserError(f"By the sizes of their classes, the splits call for different scores. Set {keys}.")
    reason = f"{'no' if score is ACCURACY else 'one'} class has over {DOMINANT:.0%} of the labels"
    return score, f"The score is {score.name}, since {reason} (dataset.score sets another)."


def refuse_label_copies(graph: Graph) -> None:
    if graph.names and (copies := graph.names.label_copies):
        names = copies[0] if len(copies) == 1 else f"[{','.join(copies)}]"
        raise UserError(
            f"The label is repeated in {listing(copies)}, so a model would only read it from there. Add "
            f"'dataset.ignore={names}', or 'dataset.keep={names}' if it is known for the nodes that you will predict."
        )


def _score_of(graph: Graph, split: Split) -> Score:
    sizes = np.bincount(graph.y[split.train | split.val], minlength=graph.num_classes)
    if sizes.max() <= DOMINANT * sizes.sum():
        return ACCURACY
    if len(sizes) == 2 and (sizes.min() < FEWEST_RARE or np.ptp(graph.y[split.val]) == 0):
        return BALANCED_ACCURACY  # which exists for one class too
    return for_rare_classes(len(sizes))


def with_official_score(config: Config) -> Config:
    """`dataset=pyg` may load a graph that has a name here. PyG knows no benchmark's score, and not all its splits.

    Where it lacks more than the score, the graph is refused.
    """
    if (name := _name(config)) is None:
        return config
    if _split(config) == "THI":
        raise UserError(f"PyG gives this split as three graphs, and dataset=pyg takes one. Use {_keys(config)}.")
    if config.dataset.score != "auto":
        return config
    if name == "genius":
        raise UserError(
            f"PyG's genius lacks its official splits and score. Use {_keys(config)}, "
            "or set dataset.score to train on PyG's copy with random splits."
        )
    return config.with_values({"dataset.score": builtin.read(f"dataset/{name}")["score"]})


def pointers(config: Config) -> list[str]:
    if _name(config) is None:
        return []
    return [f"This graph has a name: {_keys(config)} follows its official protocol, and shows the published scores."]


def _name(config: Config) -> str | None:
    reader = config.dataset.reader
    if not isinstance(reader, Pyg) or str(reader._target_).rpartition(".")[2] not in PYG_CLASSES:
        return None
    name = str(reader.args.get("name")).lower().replace("-", "_")
    return name if name in builtin.large_datasets() else None


def _split(config: Config) -> str:
    return str(config.tree["dataset"]["args"].get("split", "RL"))


def _keys(config: Config) -> str:
    split = _split(config)
    return f"dataset={_name(config)}" + ("" if split == "RL" else f" dataset.official_split={split}")
