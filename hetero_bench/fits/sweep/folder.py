"""A sweep keeps its trials in `studies/<model>_<data set>_<key>/<generation>`."""

import secrets
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hetero_bench.base.leases import file_lock
from hetero_bench.base.terminal import note, warn
from hetero_bench.config.resolvers import slug
from hetero_bench.config.schema import Config
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.identity import Identity, key_of, portable, sweep_identity, unseen_differences
from hetero_bench.experiment.source_code import ENGINE_VERSION
from hetero_bench.fits.sweep.space import Space
from hetero_bench.records.formats import DamagedError, NewerFormatError, Record, plain, read_json, write_json
from hetero_bench.records.migrations.digests import upgrade_sweep
from hetero_bench.records.migrations.files import predates_directions, stored_folder, upgrade_generation
from hetero_bench.records.migrations.settings import (
    class_config,
    former_class_defaults,
    sweep_config,
    without_later_keys,
)

STUDIES, DESCRIPTION = "studies", "study.json"


def searched_splits(experiment: Experiment, space: Space) -> list[int]:
    """Return the splits that each get a search of their own. A grid needs none, as no score steers it."""
    splits = experiment.splits.indices
    sweep = space.config.sweep
    if sweep.select == "shared" or len(splits) == 1:
        return []
    # TPE's searches go on when a larger budget turns them into a grid.
    was_steered = sweep.sampler == "tpe" and _root(experiment, space, by_split=True)[0].exists()
    return splits if space.is_steered or was_steered else []


def as_begun(experiment: Experiment, space: Space, typed_keys: Container[str]) -> Space:
    """Return the space and config that the sweep runs under. A stored sweep keeps those that it began with."""

    def root_of(each: Space) -> Path:
        return _root(replace(experiment, config=each.config), each, bool(searched_splits(experiment, each)))[0]

    sweep = experiment.config.sweep
    if space.config.sweep.space != sweep.space and not (sweep.fresh or root_of(space).exists()):
        former = as_begun(experiment, Space.of(experiment.config, typed_keys), typed_keys)
        if (stored := _newest(root_of(former))) and predates_directions(stored):
            return former
    return replace(space, config=_with_former_defaults(experiment, space, typed_keys))


def _with_former_defaults(experiment: Experiment, space: Space, typed_keys: Container[str]) -> Config:
    config = space.config
    if config.sweep.fresh:
        return config
    namesakes = _namesakes(experiment).values()

    def is_same_with(stored: Identity, changes: Record) -> bool:
        identity = plain(sweep_identity(experiment.identity, config, space.identity(), "searches" in stored))
        return unseen_differences(stored, without_later_keys(identity | changes)) == []

    if (begun := class_config(config, typed_keys, namesakes, is_same_with)) is not config:
        config, experiment, space = begun, replace(experiment, config=begun), replace(space, config=begun)
    by_split = bool(searched_splits(experiment, space))
    if _root(experiment, space, by_split)[0].exists():
        return config
    return sweep_config(config, typed_keys, by_split, namesakes, is_same_with)


def open_sweep_folder(experiment: Experiment, space: Space, submission: str) -> tuple[Path, str]:
    """Return the newest generation's folder and id, and make one if there is none.

    With `sweep.fresh`, a submission gets a new generation, once: its other jobs and its requeued ones join that.
    """
    sweep, by_split = space.config.sweep, bool(searched_splits(experiment, space))
    root, restart = _root(experiment, space, by_split)
    if restart:
        note(restart)
    fresh_for = submission if sweep.fresh else None
    as_written = experiment.runs_as_written
    new = {
        "identity": sweep_identity(experiment.identity, space.config, space.identity(), by_split),
        "engine": ENGINE_VERSION,
        "select": sweep.select,
        "id": secrets.token_hex(8),
        "fresh_for": fresh_for,
        "as_written": as_written,
        "has_adapter": not space.config.model.adapter.as_begun,
    }
    with file_lock(root / "generations.lease"):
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
            runs_alike = upgrade_generation(description, as_written)["as_written"] == as_written
            if runs_alike and (fresh_for is None or description.get("fresh_for") == fresh_for):
                return folder, str(description["id"])
        folder = root / str(int(folders[-1].name) + 1 if folders else 1)
        write_json(folder / DESCRIPTION, new)
        return folder, str(new["id"])


def _root(experiment: Experiment, space: Space, by_split: bool) -> tuple[Path, str]:
    """Return the sweep's folder; and if that is new beside one with the same settings, why."""
    config = space.config
    identity = sweep_identity(experiment.identity, config, space.identity(), by_split)
    studies, prefix = config.paths.output / STUDIES, _prefix(config)
    root = stored_folder(studies / f"{prefix}{key_of(identity)}", studies / f"{prefix}{key_of(portable(identity))}")
    if root.exists():
        return root, ""
    restart = ""
    for other, stored in _namesakes(experiment).items():
        if unseen_differences(stored["identity"], plain(identity)) == []:
            return other, ""
        as_typed = plain(identity) | former_class_defaults(config, stored)
        if differences := unseen_differences(stored["identity"], as_typed):
            restart = (
                f"Starting afresh. The sweep in {other} has the same settings, but {' and '.join(differences)} changed."
            )
    return root, restart


def _prefix(config: Config) -> str:
    return f"{slug(config.model.id)}_{slug(config.dataset.id)}_"


def _namesakes(experiment: Experiment) -> dict[Path, Record]:
    config, source = experiment.config, experiment.source
    return {
        root: upgrade_sweep(stored, source.classes, source.digest, ENGINE_VERSION)
        for root in sorted((config.paths.output / STUDIES).glob(f"{_prefix(config)}*"))
        if (stored := _newest(root))
    }


def _newest(root: Path) -> Record | None:
    with suppress(NewerFormatError):
        return next(filter(None, map(_description, reversed(_generations(root)))), None)
    return None


def _generations(root: Path) -> list[Path]:
    folders = (path.parent for path in root.glob(f"*/{DESCRIPTION}") if path.parent.name.isdecimal())
    return sorted(folders, key=lambda folder: int(folder.name))


def _description(folder: Path) -> Record | None:
    try:
        stored = read_json(folder / DESCRIPTION)
    except DamagedError:
        return None
    return stored if isinstance(stored.get("id"), str) and isinstance(stored.get("identity"), dict) else None
