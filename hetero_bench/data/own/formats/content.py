import gzip
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import charset_normalizer

from hetero_bench.base import memory
from hetero_bench.base.errors import UserError
from hetero_bench.data.own.settings import Chosen, Settings

# Unpacked. The second is for formats that are parsed in Python, such as xlsx, XML and JSON.
MOST_BYTES, MOST_SLOW_BYTES = 2_000_000_000, 500_000_000
PEAK_FACTOR = 8  # memory for each byte of a file, while it is read
DEFLATE_RATIO = 1032  # at most
MOST_CHAOS = 2  # as charset-normalizer measures it: text full of signs reaches 1, and binary data 4
HEAD_STARTS = {"utf_8": 2 * MOST_CHAOS, "cp1252": 0.3}
PICKLE_SUFFIXES = (".pkl", ".pickle", ".gpickle", ".pt", ".pth", ".joblib")
UNICODE = ("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be")
# One for each script: a few names are too little to tell the Latin ones apart.
CODE_PAGES = ("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "gb18030")


class EmptyError(UserError):
    """A file has no rows, which is a mistake unless it is a file of edges."""


class Held(type(Path())):  # type: ignore[misc]
    """Data from Python is held in memory in a file's format. The path is only its name in messages."""

    content: bytes


def read_bytes(path: Path, most: int = MOST_BYTES) -> bytes:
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


def as_text(path: Path, content: bytes, settings: Settings, notes: list[str]) -> str:
    pages = [settings.encoding] if settings.encoding else [*UNICODE, *(settings.code_pages or CODE_PAGES)]
    fitting = charset_normalizer.from_bytes(content, cp_isolation=pages, threshold=MOST_CHAOS)
    # Its own choice takes a table of amounts in euros or pounds for Cyrillic or Japanese, even in UTF-8.
    found = min(fitting, key=lambda one: one.chaos - HEAD_STARTS.get(one.encoding, 0), default=None)
    if found is None:
        raise UserError(
            f"{path} is not text in {settings.encoding or 'a known encoding'}. "
            "Save it as CSV in UTF-8, or name its code page, as in dataset.encoding=cp1250."
        )
    if not (settings.encoding or found.encoding in UNICODE):
        page = found.encoding.replace("cp125", "Windows-125")
        notes.append(Chosen(f"{path.name} was read as {page}. If it looks garbled, set dataset.encoding."))
    return str(found).replace("\r\n", "\n").replace("\r", "\n")


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Wrap a library's parser, which may raise anything on a broken file, and warns of what is no use here."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except UserError:
        raise
    except Exception as error:
        if "pickle" in str(error):
            raise UserError(f"{path} holds pickles, which can run code and are never opened. Save arrays.") from error
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        if isinstance(error, KeyError):
            cause = f"it lacks {cause}"
        raise UserError(f"{path} is not a readable {kind} file: {cause}. Export it again.") from error
