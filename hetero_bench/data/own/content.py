"""A user's file as bytes or text, within the size limits."""

import codecs
import gzip
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import chardet

from hetero_bench.base import memory
from hetero_bench.base.errors import UserError

# Unpacked. The second is for formats that are parsed in Python, such as xlsx, XML and JSON.
MOST_BYTES, MOST_SLOW_BYTES = 2_000_000_000, 500_000_000
PEAK_FACTOR = 8  # memory for each byte of a file, while it is read
DEFLATE_RATIO = 1032  # at most
PICKLE_SUFFIXES = (".pkl", ".pickle", ".gpickle", ".pt", ".pth", ".joblib")
# Only one code page: a few names are too little to tell those apart, and a wrong guess would change from file to file.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be", "cp1252")


class EmptyError(UserError):
    """A file without rows, which is a mistake unless it is a file of edges."""


class Held(type(Path())):  # type: ignore[misc]
    """Data from Python, held in memory in a file's format. The path is only its name in messages."""

    content: bytes


def read_bytes(path: Path, most: int = MOST_BYTES) -> bytes:
    """Unpacked, if it is gzipped."""
    if isinstance(path, Held):
        return path.content
    if suffix_of(path) in PICKLE_SUFFIXES:
        raise UserError(f"{path} is a pickle, which can run code and is never opened. Save it as CSV, Parquet or .npz.")
    try:
        check_size(path, path.stat().st_size, most)
        content = path.read_bytes()
        if content.startswith(b"\x1f\x8b"):
            stated_size = int.from_bytes(content[-4:], "little")
            if stated_size <= DEFLATE_RATIO * len(content):  # else the file is cut, and this is noise
                check_size(path, stated_size, most)
            content = gzip.GzipFile(fileobj=BytesIO(content)).read(most + 1)
            check_size(path, len(content), most)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is a damaged or unfinished gzip file. Copy or export it again.") from error
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Correct the path.") from error
    if not content:
        raise EmptyError(f"{path} is empty. Export it again.")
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


def as_text(path: Path, content: bytes, notes: list[str]) -> str:
    encoding = chardet.detect(content, include_encodings=("ascii", *ENCODINGS), max_bytes=len(content))["encoding"]
    text = content.decode(encoding, errors="replace") if encoding else "\0"
    if "\0" in text or ("\ufffd" in text and "\ufffd".encode() not in content):
        raise UserError(f"{path} is not text, or not in a known encoding. Save it as CSV in UTF-8.")
    if codecs.lookup(str(encoding)).name not in ("ascii", "utf-8", "utf-8-sig"):
        notes.append(f"{path.name} is not UTF-8, and was read as {encoding}. If names look garbled, save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Around a library's parser, which may raise anything on a broken file, and warns of what is no use here."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except UserError:
        raise
    except Exception as error:
        if "pickle" in str(error):
            raise UserError(
                f"{path} holds pickled objects, which can run code and are never opened. Save plain arrays."
            ) from error
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        if isinstance(error, KeyError):
            cause = f"it lacks {cause}"
        raise UserError(f"{path} is not a readable {kind} file: {cause}. Export it again.") from error
