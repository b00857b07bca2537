"""A multirun's jobs run the user's code and YAML as they were when the command was given, and its data or not at all.

The copies lie in the submission's folder. That is on Hydra's search path, which every launcher hands on to its jobs.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from pydantic import TypeAdapter

from hetero_bench.base import frozen
from hetero_bench.base.errors import UserError
from hetero_bench.base.frozen import PACKAGE
from hetero_bench.base.watching import freezing
from hetero_bench.config.builtin import CONF
from hetero_bench.records.folders import ARTIFACTS
from hetero_bench.records.formats import read_json, write_json
from hetero_bench.records.submission import Submission

PROVIDER, FROZEN = "hetero-bench submission", "frozen.json"


class Snapshot:
    """It is taken first, since checking the jobs may take minutes. Their code is frozen as it is imported."""

    def __init__(self, hydra: Any, output: Path) -> None:
        self.configs = {folder: _yaml_files(Path(folder), output) for folder in users_config_folders(hydra)}
        self.package = _package_digest()

    def store(self, submission: Submission, data: dict[str, str]) -> None:
        """From now on, Hydra reads the copies. `data` has the digests of what was checked."""
        code = TypeAdapter(frozen.Code).dump_json(frozen.code).decode()
        write_json(submission.folder / FROZEN, {"code": code, "data": data, "package": self.package})
        loader: Any = GlobalHydra.instance().config_loader()
        search_path = loader.get_search_path()
        last = SearchPathQuery(provider="schema")
        for number, (folder, files) in enumerate(self.configs.items()):
            copy = submission.folder / "configs" / str(number)
            copy.mkdir(parents=True)
            for name, content in files.items():
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                (copy / name).write_bytes(content)
            originals = [each for each in search_path.get_path() if each.path.removeprefix("file://") == folder]
            for original in originals:
                original.path = f"file://{copy}"
            if not originals:  # one of hydra.searchpath, which Hydra adds behind these
                search_path.prepend("copy", f"file://{copy}", anchor=last)
        search_path.prepend(PROVIDER, f"file://{submission.folder}", anchor=last)
        loader.repository.initialize_sources(search_path)


def users_config_folders(hydra: Any) -> list[str]:
    folders = [source.path for source in hydra.runtime.config_sources if source.schema == "file"]
    return [folder for folder in folders if Path(folder).resolve() != CONF.resolve()]


def submission_of(hydra: Any) -> Submission | None:
    folders = [source.path for source in hydra.runtime.config_sources if source.provider == PROVIDER]
    return Submission(Path(folders[0])) if folders else None


@contextmanager
def as_submitted(submission: Submission) -> Iterator[dict[str, str]]:
    """Import the frozen code during the block, which is given the digests of the data."""
    stored = read_json(submission.folder / FROZEN)
    if stored["package"] != _package_digest():
        raise UserError(
            "hetero-bench's own code or configs changed after this job was submitted.",
            "Run the command again: it keeps what is finished, if the change does not bear on that.",
        )
    with freezing(TypeAdapter(frozen.Code).validate_json(stored["code"])):
        yield stored["data"]


def _yaml_files(root: Path, output: Path) -> dict[Path, bytes]:
    """A config folder may be the whole project, with its results and its Python environment."""
    files: dict[Path, bytes] = {}
    for name, subfolders, names in os.walk(root, followlinks=True):
        folder = Path(name)
        subfolders[:] = [each for each in subfolders if _may_hold_configs(folder / each, output)]
        paths = (folder / file for file in names if file.endswith(".yaml"))
        files |= {path.relative_to(root): path.read_bytes() for path in paths if os.access(path, os.R_OK)}
    return files


def _may_hold_configs(folder: Path, output: Path) -> bool:
    if folder.name.startswith(".") or folder.name in (ARTIFACTS, "site-packages", "node_modules"):
        return False
    is_a_loop = folder.is_symlink() and folder.parent.resolve().is_relative_to(folder.resolve())
    return not is_a_loop and folder.resolve() != output.resolve()


def _package_digest() -> str:
    paths = [*CONF.rglob("[!.]*.yaml"), *PACKAGE.rglob("[!.]*.py")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()
