"""`dataset=pyg` may load a graph that has a name here. PyG knows no benchmark's score, and not all its splits."""

from hetero_bench.base.errors import UserError
from hetero_bench.config import builtin
from hetero_bench.config.schema import Config
from hetero_bench.data.own.pyg import Pyg

CLASSES = ("LINKXDataset", "GraphLandDataset", "PygNodePropPredDataset")


def with_official_score(config: Config) -> Config:
    """Where PyG lacks more than the score, the graph is refused."""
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
    if not isinstance(reader, Pyg) or str(reader._target_).rpartition(".")[2] not in CLASSES:
        return None
    name = str(reader.args.get("name")).lower().replace("-", "_")
    return name if name in builtin.large_datasets() else None


def _split(config: Config) -> str:
    return str(config.tree["dataset"]["args"].get("split", "RL"))


def _keys(config: Config) -> str:
    split = _split(config)
    return f"dataset={_name(config)}" + ("" if split == "RL" else f" dataset.official_split={split}")
