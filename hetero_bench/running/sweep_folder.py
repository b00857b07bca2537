"""Finding the folder that holds a sweep's trials: `studies/<model>_<data set>_<key>/<generation>`."""

import secrets
from pathlib import Path

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import file_lock
from hetero_bench.config.resolvers import slug
from hetero_bench.config.schema import Config
from hetero_bench.records.formats import NewerFormatError, Record, plain, read_json, write_json
from hetero_bench.running.identity import Identity, key_of, portable, unseen_differences
from hetero_bench.running.source_code import ENGINE_VERSION
from hetero_bench.terminal import note, warn

DESCRIPTION = "study.json"


def open_sweep_folder(config: Config, identity: Identity, submission: str) -> tuple[Path, str]:
    """The newest generation's folder and id, made if there is none.

    With `sweep.fresh`, a submission gets a new generation, once: its other jobs and its requeued ones join that.
    """
    root = _root(config, identity)
    fresh_for = submission if config.sweep.fresh else None
    new = {"identity": identity, "engine": ENGINE_VERSION, "id": secrets.token_hex(8), "fresh_for": fresh_for}
    with file_lock(root / "generations.lock"):
        for stray in root.glob(f"*/{DESCRIPTION}"):
            if not stray.parent.name.isdecimal():
                warn(f"Skipped {stray.parent}: a sweep's own folders are named by a number.")
        folders = _generations(root)
        for folder in reversed(folders):
            description = _description(folder)
            if description is None:  # the folder's name vouches for its trials
                warn(f"{folder / DESCRIPTION} was damaged, and is written again.")
                description = new | {"fresh_for": None}
                write_json(folder / DESCRIPTION, description)
            if fresh_for is None or description.get("fresh_for") == fresh_for:
                return folder, str(description["id"])
        folder = root / str(int(folders[-1].name) + 1 if folders else 1)
        write_json(folder / DESCRIPTION, new)
        return folder, str(new["id"])


def _root(config: Config, identity: Identity) -> Path:
    """A folder of release d734159 is named after the paths of the user's files too, which may have moved since."""
    studies = config.paths.output / "studies"
    prefix = f"{slug(config.model.id)}_{slug(config.dataset.id)}_"
    released, root = (studies / f"{prefix}{key_of(values)}" for values in (identity, portable(identity)))
    for known in (released, root):
        if known.exists():
            return known
    restart = ""
    for other in sorted(studies.glob(f"{prefix}*")):
        try:
            stored = next(filter(None, map(_description, _generations(other))), None)
        except NewerFormatError:
            continue
        if stored is None or (differences := unseen_differences(stored["identity"], plain(identity))) is None:
            continue
        if not differences:
            return other
        reason = f"{' and '.join(differences)} changed"
        if "engine" not in stored and stored["identity"].get("source") != identity["source"]:
            reason += ", or the release that made it knew a custom model's code by another digest"
        restart = f"Starting afresh. The sweep in {other} has the same settings, but {reason}."
    if restart:
        note(restart)
    return root


def _generations(root: Path) -> list[Path]:
    folders = (path.parent for path in root.glob(f"*/{DESCRIPTION}") if path.parent.name.isdecimal())
    return sorted(folders, key=lambda folder: int(folder.name))


def _description(folder: Path) -> Record | None:
    try:
        stored = read_json(folder / DESCRIPTION)
    except NewerFormatError:
        raise
    except UserError:
        return None
    return stored if isinstance(stored.get("id"), str) and isinstance(stored.get("identity"), dict) else None
