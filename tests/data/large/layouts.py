"""Small files in the layouts of the large benchmarks, whose own files no test has."""

import gzip
import io
from zipfile import ZipFile

import numpy as np
import pandas as pd
import yaml

from hetero_bench.config import builtin
from hetero_bench.config.schema import DatasetConfig
from hetero_bench.data import sources


class Toys:
    """A data folder. A file that is put in it takes over the pin of the real one."""

    def __init__(self, root, monkeypatch):
        self.root, self.monkeypatch = root, monkeypatch

    def put(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content)
        if sources.checksums()[name] != sources.UNKNOWN:
            self.monkeypatch.setitem(sources.checksums(), name, sources.checksum_of(content, "sha256"))

    def fill(self, dataset, *contents):
        for name, content in zip(reader_of(dataset).files(), contents, strict=True):
            self.put(name, content)

    def read(self, dataset, **keys):
        sizes = {key: None for key in builtin.read(f"dataset/{dataset}") if key.startswith("published")}
        return reader_of(dataset, **sizes | keys).read(sources.DataFolder(self.root))


def reader_of(dataset, **keys):
    return DatasetConfig.parse(builtin.read(f"dataset/{dataset}") | keys).reader


def mat(**variables):
    from scipy.io import savemat

    savemat(file := io.BytesIO(), variables)
    return file.getvalue()


def zipped(members):
    with ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def pickled_splits(nodes):
    random, splits = np.random.default_rng(0), []
    for _ in range(5):
        parts = np.split(random.permutation(nodes), [len(nodes) // 2, 3 * len(nodes) // 4])
        splits.append({name: part.tolist() for name, part in zip(("train", "valid", "test"), parts, strict=True)})
    np.save(file := io.BytesIO(), splits)
    return file.getvalue()


def arxiv(tables):
    def text(rows):
        return pd.DataFrame(rows).to_csv(header=False, index=False).encode()

    return zipped({f"arxiv/{name}.csv.gz": gzip.compress(text(rows)) for name, rows in tables.items()})


def graphland(stem, nodes=120, edges=300, classes=2, codes=5):
    """Later nodes have larger numbers and a category of their own, which the split by time does not train on."""
    random, late = np.random.default_rng(0), np.arange(nodes) >= nodes // 2
    y = np.maximum(random.integers(-2, classes, nodes), 0).astype(float)
    features = pd.DataFrame(
        {
            "city": 3 * random.integers(codes, size=nodes) + late * (np.arange(nodes) % 5 == 0),
            "share": random.integers(5, size=nodes) / 4,
            "views": random.poisson(3 + 5 * late + 3 * y).astype(float),
            "paid": random.integers(2, size=nodes),
            "age": random.lognormal(y),
        }
    )
    features.loc[::7, ["share", "views"]] = np.nan
    y[::9] = np.nan
    info = {
        "task": "binary_classification" if classes == 2 else "multiclass_classification",
        "target_name": "banned",
        "numerical_features_names": ["share", "views", "age"],
        "fraction_features_names": ["share"],
        "categorical_features_names": ["city", "paid"],
    }
    tables = {"features": features, "targets": pd.DataFrame({"banned": y})}
    for split, ends in {"RL": [0.1, 0.2], "RH": [0.5, 0.75], "TH": [0.5, 0.75]}.items():
        order = np.arange(nodes) if split == "TH" else random.permutation(nodes)
        part = np.searchsorted(ends, order / nodes, side="right")
        tables[f"split_masks_{split}"] = pd.DataFrame({"train": part == 0, "val": part == 1, "test": part == 2})
    members = {f"{name}.csv": table.to_csv(index_label="node_id") for name, table in tables.items()}
    pairs = pd.DataFrame(random.integers(nodes, size=(edges, 2)), columns=["source", "target"])
    members |= {"edgelist.csv": pairs.to_csv(index=False), "info.yaml": yaml.safe_dump(info)}
    return zipped({f"{stem}/{name}": content for name, content in members.items()})
