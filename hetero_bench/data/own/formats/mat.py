import math
from io import BytesIO
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from scipy.io import loadmat, whosmat

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.graph import dense
from hetero_bench.data.own.formats.content import check_size, parsing, read_bytes
from hetero_bench.data.own.formats.feature_files import whole
from hetero_bench.data.own.formats.npz import from_arrays
from hetero_bench.data.own.formats.table import Table, texts
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.settings import Settings

ADJACENCY = ("a", "network", "homo", "adj", "adjacency", "net", "w")
FEATURES = ("attributes", "features", "x", "feature", "feat", "fea", "attrb")
LABELS = ("label", "labels", "class", "group", "gnd", "y")
FACEBOOK_COLUMNS = ["status", "gender", "major", "minor", "dorm", "year", "high school"]


def read(path: Path, settings: Settings) -> Parts:
    content = read_bytes(path)
    if content.startswith(b"MATLAB 7.3"):
        raise UserError(f"{path} is in MATLAB's format 7.3. Save it with -v7.")
    with parsing(path, "MATLAB"):
        listed = whosmat(BytesIO(content))
        check_size(path, sum(8 * (max(shape) if kind == "sparse" else math.prod(shape)) for _, shape, kind in listed))
        names = [name for name, _, _ in listed]
        adjacency, features, labels = (
            [name for wanted in known for name in names if name.lower() == wanted]
            for known in (ADJACENCY, FEATURES, LABELS)
        )
        if adjacency and "local_info" in names:
            arrays = loadmat(BytesIO(content), variable_names=[adjacency[0], "local_info"])
            return _facebook(path, dense(arrays["local_info"]), sp.coo_array(whole(arrays[adjacency[0]])), settings)
        if settings.label:
            labels = [name for name in names if name == settings.label]
        if not adjacency or len(labels) != 1:
            raise UserError(
                f"{path} holds {listing(names)}. It needs an adjacency matrix called A, Network or homo, and one list "
                "of labels called label, or named by dataset.label."
            )
        used = [adjacency[0], labels[0], *features[:1]]
        arrays = loadmat(BytesIO(content), variable_names=used)
        x = arrays[features[0]] if features else None
        parts = from_arrays(path, dense(arrays[labels[0]]), sp.coo_array(whole(arrays[adjacency[0]])), x)
    if unused := [name for name in names if name not in used]:
        parts.notes.append(f"{path.name}: read {listing(used)}, and not {listing(unused)}.")
    return parts


def _facebook(path: Path, info: np.ndarray, adjacency: sp.coo_array, settings: Settings) -> Parts:
    """facebook100 has a table of codes, in which 0 means unknown."""
    parts = from_arrays(path, np.zeros(len(info)), adjacency, None)
    unknown = 0 if settings.unlabeled is None else np.nan
    cells = [texts(np.where(column == unknown, np.nan, column).tolist()) for column in info.T]
    table = Table(path, cells, parts.ids.rows, FACEBOOK_COLUMNS if len(cells) == len(FACEBOOK_COLUMNS) else None)
    return Parts(parts.ids, parts.edge_index, parts.notes, table, categorical=True, edge_columns=parts.edge_columns)
