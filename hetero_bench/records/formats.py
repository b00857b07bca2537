"""Each stored file carries a format version, is written atomically, and needs no pickle."""

import json
import lzma
import math
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import atomically, write_text

FORMAT = 1  # of all but a saved model's description, which has its own

Record = dict[str, Any]


class DamagedError(UserError):
    """The file cannot be read, so its work may be done again."""


class NewerFormatError(UserError):
    """The file is not damaged, and must be left as it is."""


def write_json(path: Path, values: Mapping[str, Any]) -> None:
    record = plain({"format": FORMAT, **values})
    write_text(path, json.dumps(record, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path, newest: int = FORMAT, decode: Callable[[bytes], bytes] = bytes) -> Record:
    try:
        record = json.loads(decode(path.read_bytes()))
        version = int(record["format"])
    except (OSError, ValueError, KeyError, TypeError, OverflowError, RecursionError, lzma.LZMAError) as error:
        raise _damaged(path) from error
    _check_format(path, version, newest)
    return record


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with atomically(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, format=FORMAT, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(path) as file:
            arrays = dict(file)
        version = int(arrays.pop("format"))
    except (OSError, ValueError, KeyError, TypeError, OverflowError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise _damaged(path) from error
    _check_format(path, version, FORMAT)
    return arrays


def plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _damaged(path: Path) -> DamagedError:
    return DamagedError(f"{path} is damaged or missing. Restore it, or delete it and run its job again.")


def _check_format(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise NewerFormatError(f"{path} has format {version}, from a newer hetero-bench. Upgrade to read it.")
