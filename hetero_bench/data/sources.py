"""The data folder holds upstream files, each pinned to a commit and a checksum wherever those are known."""

import hashlib
import io
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import atomically
from hetero_bench.data.downloads import PIECE, DownloadError, OnBytes, Partial, fetch

GITHUB = "https://raw.githubusercontent.com"
GITHUB_LFS = "https://media.githubusercontent.com/media"

# Each top-level folder keeps the paths and bytes of one repository at one commit.
SOURCES = {
    "geom-gcn": f"{GITHUB}/graphdml-uiuc-jlu/geom-gcn/f1fc0d14b3b019c562737240d06ec83b07d16a8f",
    "geom-gcn-2022": f"{GITHUB}/graphdml-uiuc-jlu/geom-gcn/1124af17444d7fd09686504ec46caa3f39f4f632",
    "planetoid": f"{GITHUB}/kimiyoung/planetoid/af6abf468a772cc055bec88c52e4d6f51b7c37e3",
    "heterophilous-graphs": (f"{GITHUB}/yandex-research/heterophilous-graphs/a431395582e929d88271309716bea4fe24ce6318"),
    "mixhop": f"{GITHUB}/samihaija/mixhop/af9866ae49336c6f8f65f3077d239e856b62a88a",
    "graff": f"{GITHUB}/JRowbottomGit/graff/97ea6b5048c227b0873c62d434d78d4d4bf7f51d",
    "h2gcn": "https://public-files.jiongzhu.net",  # no repository: the checksum alone pins it
    "non-homophily": f"{GITHUB}/CUAI/Non-Homophily-Large-Scale/82f8f05c5c3ec16bd5b505cc7ad62ab5e09051e6",
    "non-homophily-benchmarks": f"{GITHUB}/CUAI/Non-Homophily-Benchmarks/07376ec56b424edd54438a28f32d2b3d144e77aa",
    "non-homophily-drive": "https://drive.usercontent.google.com",
    "rozemberczki": f"{GITHUB_LFS}/benedekrozemberczki/datasets/d6ddac3ad88ff05b40ddbec4a711b7d1f50387a2",
    "care-gnn": f"{GITHUB}/YingtongDou/CARE-GNN/a64ff7523e187a24251f7ca88435d2c9d8f7dcd9",
    "ogb": "http://snap.stanford.edu/ogb/data",
    "graphland": "https://zenodo.org/records/16895532/files",
}
DRIVE_IDS = {
    "non-homophily-drive/pokec.mat": ["1dNs5E7BrWJbgcHeQ_zuy5Ozp2tRCWG0y", "1575QYJwJlj7AWuOKMlwVmMz8FcslUncu"],
    "non-homophily-drive/snap_patents.mat": ["1ldh23TSY1PwXia6dU0MYcpyEgX-w3Hia"],
}
# Where the host is unreliable, a user may turn to these pages. Their bytes may differ, so no checksum is required.
OTHER_COPIES = {
    "rozemberczki/twitch_gamers/large_twitch_edges.csv": "http://snap.stanford.edu/data/twitch_gamers.html",
    "rozemberczki/twitch_gamers/large_twitch_features.csv": "http://snap.stanford.edu/data/twitch_gamers.html",
}
UNKNOWN = "unknown"  # in place of a checksum


class MissingDataError(UserError):
    """A file cannot be had. A study goes on without the cells that need it."""

    file = "its data"


def default_folder() -> Path:
    if chosen := os.environ.get("HETERO_BENCH_DATA"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("hetero-bench", appauthor=False)


def is_offline() -> bool:
    return os.environ.get("HETERO_BENCH_OFFLINE", "").lower() not in ("", "0", "false")


@cache
def checksums() -> dict[str, str]:
    """Return `algorithm:digest`, or `UNKNOWN`, for each path in the data folder."""
    lines = Path(__file__).with_name("checksums.txt").read_text().splitlines()
    return dict(line.split() for line in lines if not line.startswith("#"))


def is_pinned(name: str) -> bool:
    """Without a pin, a file's reader checks the graph's published size instead."""
    return checksums()[name] != UNKNOWN and name not in OTHER_COPIES


def checksum_of(content: bytes | Path, algorithm: str) -> str:
    with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
        state = hashlib.new("sha1" if algorithm == "git-blob" else algorithm)
        if algorithm == "git-blob":
            state.update(b"blob %d\0" % file.seek(0, os.SEEK_END))
            file.seek(0)
        return f"{algorithm}:{hashlib.file_digest(file, lambda: state).hexdigest()}"


def matches(content: bytes | Path, checksum: str) -> bool:
    return checksum_of(content, checksum.partition(":")[0]) == checksum


def urls_of(name: str) -> list[str]:
    """Return the addresses of a file's copies, in the order in which they are tried."""
    source, _, path = name.partition("/")
    paths = [f"download?confirm=t&id={id}" for id in DRIVE_IDS.get(name, [])] or [path]
    return [f"{SOURCES[source]}/{path}" for path in paths]


@dataclass(frozen=True)
class DataFolder:
    """`progress` opens a bar for a file's download."""

    root: Path
    progress: Callable[[str], AbstractContextManager[OnBytes]] = lambda _: nullcontext(lambda done, total: None)

    def read(self, name: str) -> bytes:
        with self._providing(name) as path:
            content = path.read_bytes()
            self._verify(name, content)
        return content

    def verified(self, name: str) -> Path:
        """Do as `read` does, for a file that is too large to be held in memory."""
        with self._providing(name) as path:
            self._verify(name, path)
        return path

    @contextmanager
    def parsing(self, name: str) -> Iterator[Path]:
        """Yield the `verified` file. Without a pin it may hold anything, so an error in the block is blamed on it."""
        path = self.verified(name)
        try:
            yield path
        except (MissingDataError, MemoryError):
            raise
        except Exception as error:
            if is_pinned(name):
                raise
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            missing = MissingDataError(
                f"{path} is not the published file ({' '.join(cause.split())[:200].rstrip('.')}). "
                f"Delete it and run again, or {self._by_hand(name)}"
            )
            missing.file = name
            raise missing from error

    def unpinned_checksums(self, names: list[str]) -> dict[str, str]:
        return {name: checksum_of(self.root / name, "sha256") for name in names if not is_pinned(name)}

    @contextmanager
    def _providing(self, name: str) -> Iterator[Path]:
        if name not in checksums():
            raise UserError(f"{name} is not a pinned data file. `hetero-bench list` shows the data sets.")
        path = self.root / name
        try:
            if not path.exists():
                self._download(name)
            yield path
        except (UserError, OSError) as error:
            missing = MissingDataError(
                f"Cannot read {path}: {error.strerror}. Correct that, or set paths.data to another folder."
                if isinstance(error, OSError)
                else str(error)
            )
            missing.file = name
            raise missing from error

    def _verify(self, name: str, content: bytes | Path) -> None:
        if checksums()[name] == UNKNOWN or matches(content, checksums()[name]):
            return
        if is_pinned(name):
            raise UserError(
                f"{self.root / name} is corrupt or another version: its checksum does not match. "
                f"Delete it and run again, or replace it with {urls_of(name)[0]}"
            )
        warnings.warn(f"{self.root / name} differs from its author's copy, so only its size is checked.", stacklevel=1)

    def _by_hand(self, name: str) -> str:
        other = f" (another copy is at {OTHER_COPIES[name]})" if name in OTHER_COPIES else ""
        return f"save {' or '.join(urls_of(name))} as {self.root / name}{other}"

    def _download(self, name: str) -> None:
        path, by_hand = self.root / name, self._by_hand(name)
        if is_offline():
            raise UserError(
                f"{name} is missing from {self.root}, and HETERO_BENCH_OFFLINE forbids downloads. "
                f"Run `hetero-bench download` with this data set where there is a network, or {by_hand}"
            )
        partials = {url: Partial(path, copy) for copy, url in enumerate(urls_of(name))}
        try:
            with self.progress(name) as on_bytes, ExitStack() as stack:
                for partial in partials.values():
                    stack.enter_context(partial.held())
                if not path.exists():  # or another process has fetched it
                    whole = _fetch_any(name, partials, on_bytes)
                    with atomically(path) as scratch:
                        whole.replace(scratch)
                for partial in partials.values():
                    partial.discard()
        except DownloadError as error:
            size = max(partial.size for partial in partials.values())
            kept = f" to go on after the {size / 1e6:,.1f} MB that arrived" if size >= PIECE else ""
            raise UserError(f"Could not download {name}: {error}. Try again{kept}, or {by_hand}") from error
        except OSError as error:
            raise UserError(
                f"{name} is missing from {self.root}, which cannot be written to: {error.strerror}. "
                f"Set paths.data to a writable folder, or {by_hand}"
            ) from error


def _fetch_any(name: str, partials: dict[str, Partial], on_bytes: OnBytes) -> Path:
    causes = []
    for url, partial in partials.items():
        try:
            fetch(url, partial, on_bytes)
            if not is_pinned(name) or matches(partial.file, checksums()[name]):
                return partial.file
            partial.discard()
            causes.append("it is corrupt, since its checksum does not match")
        except DownloadError as error:
            causes.append(str(error))
    raise DownloadError(", and for the next copy ".join(causes))
