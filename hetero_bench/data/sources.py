"""The data folder: upstream files, each pinned to a commit and a checksum."""

import hashlib
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import atomically

GITHUB = "https://raw.githubusercontent.com"

# Each top-level folder keeps the paths and bytes of one repository at one commit.
SOURCES = {
    "geom-gcn": f"{GITHUB}/graphdml-uiuc-jlu/geom-gcn/f1fc0d14b3b019c562737240d06ec83b07d16a8f",
    "geom-gcn-2022": f"{GITHUB}/graphdml-uiuc-jlu/geom-gcn/1124af17444d7fd09686504ec46caa3f39f4f632",
    "planetoid": f"{GITHUB}/kimiyoung/planetoid/af6abf468a772cc055bec88c52e4d6f51b7c37e3",
    "heterophilous-graphs": (f"{GITHUB}/yandex-research/heterophilous-graphs/a431395582e929d88271309716bea4fe24ce6318"),
    "mixhop": f"{GITHUB}/samihaija/mixhop/af9866ae49336c6f8f65f3077d239e856b62a88a",
    "graff": f"{GITHUB}/JRowbottomGit/graff/97ea6b5048c227b0873c62d434d78d4d4bf7f51d",
    "h2gcn": "https://public-files.jiongzhu.net",  # no repository: the checksum alone pins it
}
TIMEOUT_SECONDS = 20
BUSY = (429, 500, 502, 503, 504)
RETRIES, BACKOFF_SECONDS, LONGEST_WAIT_SECONDS = 5, 1.0, 300

OnBytes = Callable[[int, int], None]  # hears how many have arrived, and of how many; 0 if the server does not say


class MissingDataError(UserError):
    """A pinned file that cannot be had. A study goes on without the cells that need it."""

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
    """`algorithm:digest` for each path in the data folder."""
    lines = Path(__file__).with_name("checksums.txt").read_text().splitlines()
    return dict(line.split() for line in lines if not line.startswith("#"))


def matches(content: bytes, checksum: str) -> bool:
    algorithm, expected = checksum.split(":")
    if algorithm == "git-blob":
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == expected
    return hashlib.new(algorithm, content).hexdigest() == expected


def url_of(name: str) -> str:
    source, _, path = name.partition("/")
    return f"{SOURCES[source]}/{path}"


@dataclass(frozen=True)
class DataFolder:
    """`progress` opens a bar for a file's download."""

    root: Path
    progress: Callable[[str], AbstractContextManager[OnBytes]] = lambda _: nullcontext(lambda done, total: None)

    def read(self, name: str) -> bytes:
        """The verified content of a file, which is downloaded first if it is missing."""
        if name not in checksums():
            raise UserError(f"{name} is not a pinned data file. `hetero-bench list` shows the data sets.")
        try:
            return self._read(name)
        except UserError as error:
            missing = MissingDataError(str(error))
            missing.file = name
            raise missing from error

    def _read(self, name: str) -> bytes:
        path = self.root / name
        try:
            if not path.exists():
                self._download(name)
            content = path.read_bytes()
        except OSError as error:
            raise UserError(
                f"Cannot read {path}: {error.strerror}. Correct that, or set paths.data to another folder."
            ) from error
        if not matches(content, checksums()[name]):
            raise UserError(
                f"{path} is corrupt or another version: its checksum does not match. "
                f"Delete it and run again, or replace it with {url_of(name)}"
            )
        return content

    def _download(self, name: str) -> None:
        path, url = self.root / name, url_of(name)
        by_hand = f"save {url} as {path}"
        if is_offline():
            raise UserError(
                f"{name} is missing from {self.root}, and HETERO_BENCH_OFFLINE forbids downloads. "
                f"Run `hetero-bench download` where there is a network, or {by_hand}"
            )

        import requests
        import urllib3

        try:
            with atomically(path) as scratch, self.progress(name) as on_bytes:
                _fetch(url, scratch, on_bytes)
                if not matches(scratch.read_bytes(), checksums()[name]):
                    raise UserError(
                        f"The download of {name} is corrupt: its checksum does not match. Try again, or {by_hand}"
                    )
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            if isinstance(error, requests.HTTPError) and error.response is not None:
                cause = f"the server answered {error.response.status_code}"
            elif isinstance(error, requests.ConnectionError | requests.Timeout):
                cause = "the server cannot be reached"
            else:
                cause = "the transfer was cut off"
            raise UserError(f"Could not download {name}: {cause}. Try again, or {by_hand}") from error
        except OSError as error:
            raise UserError(
                f"{name} is missing from {self.root}, which cannot be written to: {error.strerror}. "
                f"Set paths.data to a writable folder, or {by_hand}"
            ) from error


def _fetch(url: str, path: Path, on_bytes: OnBytes) -> None:
    """A busy server is asked again: after its `Retry-After`, or else after a wait that doubles."""
    import requests
    import urllib3

    patience = urllib3.Retry(
        connect=0,
        read=0,
        other=0,
        status=RETRIES,
        status_forcelist=BUSY,
        raise_on_status=False,
        backoff_factor=BACKOFF_SECONDS,
        retry_after_max=LONGEST_WAIT_SECONDS,
    )
    with requests.Session() as session, path.open("wb") as file:
        session.mount(url, requests.adapters.HTTPAdapter(max_retries=patience))
        response = session.get(url, stream=True, timeout=TIMEOUT_SECONDS)
        response.raise_for_status()
        for chunk in response.iter_content(1 << 16):
            file.write(chunk)
            on_bytes(file.tell(), int(response.headers.get("Content-Length", 0)))
