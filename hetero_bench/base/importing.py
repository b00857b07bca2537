"""Each model's imports are its own.

The modules of an `adapter.folder` are imported within a package of their own, so its `import layers` becomes
`import theirs_1a2b3c4d.layers`. Any other model shares Python's modules, and is refused where that gives it another's.
"""

import hashlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path

from hetero_bench.base import frozen
from hetero_bench.base.errors import UserError

KEY = "model.adapter.folder"
find = PathFinder.find_spec

_added_by: dict["Scope", set[str]] = {}  # the entries that each model has put on sys.path
_working_folders: set[str] = set()  # and those that a command has


@dataclass(frozen=True)
class Scope:
    """It stands for one model's code."""

    target: str = ""
    package: str = ""  # of its folder, if it has one

    @classmethod
    def of(cls, target: str, folder: str | None) -> "Scope":
        if folder is None:
            return cls(target)
        code, place = frozen.code, frozen.place_for(folder)
        home = code.home or Path.cwd()
        root = (home / Path(folder).expanduser()).resolve()
        if code.kept and (code.kept / place).is_dir():
            root = code.kept / place
        package = f"theirs_{hashlib.sha256(f'{root} {place}'.encode()).hexdigest()[:8]}"
        if package not in code.folders:
            if not root.is_dir():
                raise UserError(f"{KEY}={folder} is no folder.", f"Give its path from {home}.", KEY)
            others = [entry for entry in _users(sys.path) if find(target.partition(".")[0], [entry])]  # a wrapper's
            code.folders[package] = frozen.Folder(place, [str(root), *others[:1], str(home)])
        return cls(target, package)

    def settle_the_path(self, before: list[str]) -> None:
        """What a folder's code has added to sys.path since `before` stays its own."""
        self.note_additions(before)
        if self.package:
            sys.path[:] = [*before, *(entry for entry in sys.path if entry not in (*before, *_users(sys.path)))]

    def note_additions(self, before: list[str]) -> None:
        added = [entry for entry in _users(sys.path) if sys.path.count(entry) > before.count(entry)]
        if self.package:
            own = frozen.code.folders[self.package].search_path
            own[-1:-1] = [entry for entry in added if entry not in own]
        else:
            _added_by.setdefault(self, set()).update(added)

    def refuse_namesake(self, name: str) -> None:
        """Refuse an import that would give another file if no other model had been imported."""
        top = name.partition(".")[0]
        others = set().union(*_added_by.values()) - _added_by.get(self, set())
        given = frozen.file_of(top) if top != "__main__" else None
        if given and frozen.is_users(given):
            meant = _origin(find(top, [entry for entry in sys.path if entry not in others]))
            if meant and meant != given and frozen.is_users(meant):
                raise UserError(
                    f"{self.target} imports {top} from {meant}, but that name stands for {given} in this process.",
                    f"Give each model its {KEY}, which keeps their modules apart.",
                    KEY,
                )


def own_name(name: str, package: str) -> str:
    """Return the name under which the code of a folder's package imports a module."""
    folder, top = frozen.code.folders.get(package), name.partition(".")[0]
    if folder is None or top in ("", "hetero_bench", "__main__"):
        return name
    if not _origin(find(top, folder.search_path[:1])):  # a plain subfolder hides no library either
        libraries = [entry for entry in sys.path if not frozen.is_users(Path(entry).absolute())]
        if not find(top, folder.search_path) or top in sys.stdlib_module_names or find(top, libraries):
            return name
    return f"{package}.{name}"


def work_in(folder: Path) -> None:
    """Let the user's models be found there. It comes last, so that no file there hides a library."""
    sys.path[:] = [entry for entry in sys.path if entry not in _working_folders]
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
        _working_folders.add(str(folder))
    frozen.code.home = folder


class Finder:
    """It finds a module where the command first found it, even if the file is gone."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        code = frozen.code
        if name in code.folders:
            return ModuleSpec(name, None, is_package=True)
        if name not in code.modules:
            if path and not frozen.is_users(Path(next(iter(path)))):  # a library's submodule, as nearly every import is
                return None
            if folder := code.folders.get(name.rpartition(".")[0]):
                found = find(name, folder.search_path[:1]) or find(name, folder.search_path)
            else:
                found = find(name, path)
            origin = _origin(found)
            if not (origin and frozen.is_users(origin)):
                return found if folder else None
            code.modules[name] = origin
        return spec_from_file_location(name, code.modules[name])


def _origin(spec: ModuleSpec | None) -> Path | None:
    return Path(spec.origin).resolve() if spec and spec.origin and type(spec.loader) is SourceFileLoader else None


def _users(entries: list[str]) -> list[str]:
    return [entry for entry in entries if frozen.is_users(Path(entry).absolute())]
