"""A user's file as bytes or text, within the size limits."""

import gzip
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

from hetero_bench.base import memory
from hetero_bench.base.errors import UserError

# Unpacked. The second is for formats that are parsed in Python: xlsx, GraphML, GML and JSON.
MOST_BYTES, MOST_SLOW_BYTES = 2_000_000_000, 500_000_000
PEAK_FACTOR = 8  # memory for each byte of a file, while it is read
PICKLE_SUFFIXES = (".pkl", ".pickle", ".gpickle", ".pt", ".pth", ".joblib")


def read_bytes(path: Path, most: int = MOST_BYTES) -> bytes:
    """Unpacked, if it is gzipped."""
    if suffix_of(path) in PICKLE_SUFFIXES:
        raise UserError(f"{path} is a pickle, which can run code and is never opened. Save it as CSV, Parquet or .npz.")
    try:
        check_size(path, path.stat().st_size, most)
        content = path.read_bytes()
        if content.startswith(b"\x1f\x8b"):
            check_size(path, int.from_bytes(content[-4:], "little") * _ends_well(content), most)
            content = gzip.GzipFile(fileobj=BytesIO(content)).read(most + 1)
            check_size(path, len(content), most)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is a damaged or unfinished gzip file. Copy or export it again.") from error
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Correct the path.") from error
    if not content:
        raise UserError(f"{path} is empty. Export it again.")
    return content


def check_size(path: Path, size: int, most: int = MOST_BYTES) -> None:
    if size > most:
        raise UserError(
            f"{path} holds more than {most / 1e9:g} GB, the limit for its format. Use a part of the graph"
            + (", or save it as CSV or Parquet." if most < MOST_BYTES else ".")
        )
    memory.require(PEAK_FACTOR * size, memory.available_bytes(), f"Reading {path}", "Use a part of the graph.")


def check_archive(path: Path, content: bytes, most: int = MOST_BYTES) -> None:
    with zipfile.ZipFile(BytesIO(content)) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()), most)


def as_text(path: Path, content: bytes) -> str:
    """UTF-8, -16 or -32; else Windows-1252, which holds all of Latin-1's letters."""
    for encoding in (json.detect_encoding(content), "cp1252"):
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise UserError(f"{path} is not text, or not in a known encoding. Save it as CSV in UTF-8.")


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Around a library's parser, which may raise anything on a broken file."""
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:
        if "pickle" in str(error):
            raise UserError(
                f"{path} holds pickled objects, which can run code and are never opened. Save plain arrays."
            ) from error
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise UserError(f"{path} is not a readable {kind} file: {cause}. Export it again.") from error


def _ends_well(content: bytes) -> bool:
    """A whole gzip file ends with its unpacked size. A cut one ends with noise, beyond what deflate can reach."""
    return int.from_bytes(content[-4:], "little") <= 1032 * len(content)
