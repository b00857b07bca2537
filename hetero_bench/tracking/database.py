import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import quote, unquote

from hetero_bench.base.files import atomically
from hetero_bench.base.terminal import note
from hetero_bench.records.folders import ARTIFACTS

SQLITE = "sqlite:///"
BUSY_SECONDS = 60
POSTGRES_LOCK = 0x6865_7465_726F  # any number that other programs are unlikely to use


def sqlite_uri(path: Path) -> str:
    return SQLITE + "".join(quote(letter) if letter in "%?#" else letter for letter in path.as_posix())


def create(path: Path) -> None:
    """Build it elsewhere and move it into place, since one that is killed halfway through its creation never opens."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with tempfile.TemporaryDirectory() as folder, atomically(path) as scratch:
        draft = Path(folder, path.name)
        SqlAlchemyStore(sqlite_uri(draft), (path.parent / ARTIFACTS).as_uri()).engine.dispose()
        shutil.copyfile(draft, scratch)


def upgrade(path: Path) -> None:
    """Bring the file to the installed MLflow's schema. That is done on a copy, and the old file is kept."""
    with _connect(path) as database:
        (revision,) = database.execute("SELECT version_num FROM alembic_version").fetchone()
    if revision == _revisions()[0]:
        return
    if revision not in _revisions():
        raise RuntimeError("a newer MLflow wrote it; upgrade this one with `pip install --upgrade mlflow`")

    import mlflow.db

    kept = path.with_name(f"{path.name}.{revision}.bak")
    with atomically(kept) as scratch:
        shutil.copyfile(path, scratch)
    with atomically(path) as scratch:
        shutil.copy(path, scratch)
        mlflow.db.commands(["upgrade", sqlite_uri(scratch)], standalone_mode=False)
    note(f"Upgraded {path} for MLflow {mlflow.__version__}. The old file is kept as {kept.name}")


def relocate(path: Path) -> None:
    """MLflow stores absolute paths, and has no call to change them. Point them at the folder that holds the file."""
    here = path.parent.as_uri()
    with _connect(path) as database, database:
        locations = [location for (location,) in database.execute("SELECT artifact_location FROM experiments")]
        matches = (re.fullmatch(rf"(file://.*)/{ARTIFACTS}(/0)?", location or "") for location in locations)
        for before in {match[1] for match in matches if match} - {here}:
            artifacts = f"{before}/{ARTIFACTS}", f"{here}/{ARTIFACTS}"
            _replace_prefix(database, "experiments", "artifact_location", *artifacts)
            _replace_prefix(database, "runs", "artifact_uri", *artifacts)
            folders = f"{unquote(before.removeprefix('file://'))}/", f"{path.parent}/"
            _replace_prefix(database, "tags", "value", *folders, where="key = 'folder'")


@contextmanager
def first_contact(uri: str) -> Iterator[None]:
    """Fail at once where MLflow would retry for 100 s. In the block, no other job creates PostgreSQL's tables."""
    import sqlalchemy

    with sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).begin() as connection:
        if connection.dialect.name == "postgresql":
            connection.execute(sqlalchemy.select(sqlalchemy.func.pg_advisory_xact_lock(POSTGRES_LOCK)))
        yield


@cache
def _revisions() -> list[str]:
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations

    return [script.revision for script in ScriptDirectory(db_migrations.__path__[0]).walk_revisions()]


def _connect(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(path, timeout=BUSY_SECONDS))


def _replace_prefix(
    database: sqlite3.Connection, table: str, column: str, old: str, new: str, where: str = "true"
) -> None:
    database.execute(
        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
        f"WHERE {where} AND substr({column}, 1, length(:old)) = :old",
        {"old": old, "new": new},
    )
