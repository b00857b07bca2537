from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from hetero_bench.base.leases import file_lock

if TYPE_CHECKING:
    import requests

TIMEOUT_SECONDS = 20
BUSY = (429, 500, 502, 503, 504)
RETRIES, BACKOFF_SECONDS, LONGEST_WAIT_SECONDS = 5, 1.0, 300
PIECE = 1 << 16  # in bytes; less than one is not worth keeping
PARTIAL_CONTENT, BAD_RANGE = 206, 416

OnBytes = Callable[[int, int], None]  # hears how many have arrived, and of how many; 0 if the server does not say


class DownloadError(Exception):
    """Its text is the cause."""


class Partial:
    """What has arrived of a file, and the server's tag for that version of it, lie beside the file's place."""

    def __init__(self, path: Path, copy: int) -> None:
        name = f"{path.name}.{copy}" if copy else path.name  # two copies' bytes may differ, and must not be joined
        self.file, self.tag, self.lock = (path.with_name(f"{name}.{end}") for end in ("part", "tag", "lease"))

    @property
    def size(self) -> int:
        return self.file.stat().st_size if self.file.exists() else 0

    @contextmanager
    def held(self) -> Iterator[None]:
        """Other processes that need the file wait meanwhile."""
        with file_lock(self.lock):
            try:
                yield
            finally:
                if self.size < PIECE:
                    self.discard()

    def discard(self) -> None:
        self.file.unlink(missing_ok=True)
        self.tag.unlink(missing_ok=True)


def fetch(url: str, partial: Partial, on_bytes: OnBytes) -> None:
    """A transfer that breaks is taken up again, for as long as each attempt gets further."""
    import requests
    import urllib3

    while True:
        before = partial.size
        try:
            with _session(url) as session, _request(session, url, partial) as response:
                _receive(response, partial, on_bytes)
            return
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            if partial.size > before:
                continue
            if isinstance(error, requests.HTTPError) and error.response is not None:
                raise DownloadError(f"the server answered {error.response.status_code}") from error
            if isinstance(error, requests.ConnectionError | requests.Timeout):
                raise DownloadError("the server cannot be reached") from error
            raise DownloadError("the transfer was cut off") from error


def _session(url: str) -> "requests.Session":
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
    session = requests.Session()
    session.mount(url, requests.adapters.HTTPAdapter(max_retries=patience))
    session.headers["User-Agent"] = "hetero-bench"  # Zenodo has refused the library's own
    session.headers["Accept-Encoding"] = "identity"  # a range counts the bytes as they are sent
    return session


def _request(session: "requests.Session", url: str, partial: Partial) -> "requests.Response":
    """Ask for the rest of the file. A server that has another version by now, or knows no ranges, sends all of it."""
    headers = {"Range": f"bytes={partial.size}-"} if partial.size else {}
    if partial.size and partial.tag.exists() and (tag := partial.tag.read_text()):
        headers["If-Range"] = tag
    response = session.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS)
    if response.status_code == BAD_RANGE:
        response.close()
        response = session.get(url, stream=True, timeout=TIMEOUT_SECONDS)
    response.raise_for_status()
    if response.headers.get("Content-Type", "").startswith("text/html"):  # as Google Drive does when it refuses
        raise DownloadError("the server sent a web page in its place")
    return response


def _receive(response: "requests.Response", partial: Partial, on_bytes: OnBytes) -> None:
    goes_on = response.status_code == PARTIAL_CONTENT
    with partial.file.open("ab" if goes_on else "wb") as file:
        if not goes_on:
            partial.tag.write_text(response.headers.get("ETag") or response.headers.get("Last-Modified", ""))
        length = int(response.headers.get("Content-Length", 0))
        total = file.tell() + length if length else 0
        for piece in response.iter_content(PIECE):
            file.write(piece)
            on_bytes(file.tell(), total)
    if not partial.size:
        raise DownloadError("the server sent an empty file")
