"""Two pieces of work are the same if their scored settings, data, splits and code are. Labels and paths do not count.

The keys name folders that users keep, so each must stay what it was in every release.
"""

import hashlib
import json
from typing import Any

from hetero_bench.config.protocol import scored_in
from hetero_bench.config.schema import Config
from hetero_bench.config.trees import Tree, flatten
from hetero_bench.data.own.settings import PATH_KEYS
from hetero_bench.records.migrations.settings import READING_KEYS, without_later_keys
from hetero_bench.records.result import Result

Identity = dict[str, Any]

# In a result's key, the fingerprint stands for all other `dataset.*` keys.
DATASET_KEYS = ("dataset.score", "dataset.relations", "dataset.nic_neighbors")
# A timing is only valid for the way in which it was run.
TIMED_KEYS = ("train.device", "train.stack", "train.workers", "train.kernels", "train.replay")
DIFFERENCES = {"source": "the model's code", "fingerprint": "the data"}


def key_of(values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def replicate_identity(tree: Tree, fingerprint: str, splits_hash: str, source: str) -> Identity:
    """Return all that decides a replicate's scores, and where the user's files were. Compare it through `portable`."""
    return without_later_keys(scored_in(tree)) | {"fingerprint": fingerprint, "splits": splits_hash, "source": source}


def portable(identity: Identity) -> Identity:
    paths = ["dataset.args.root", "model.adapter.folder"]
    if identity.get("dataset.format") == "files":
        paths += [f"dataset.{key}" for key in PATH_KEYS]
    return {key: value for key, value in identity.items() if key not in paths}


def sweep_identity(replicate: Identity, config: Config, space: dict[str, Any], by_split: bool) -> Identity:
    """`sweep.trials` and `train.seeds` are not in it, nor is a grid's `sweep.select`: they reuse the same trials."""
    sweep = config.sweep
    pruners = {"median": ["median", sweep.prune_every], "halving": ["halving"]}
    identity = replicate | {"space": space, "sampler": sweep.sampler, "pruner": pruners.get(str(sweep.pruner))}
    return identity | {"searches": "per_split"} if by_split else identity


def unseen_differences(one: Identity, other: Identity) -> list[str] | None:
    """Say what differs between two identities with the same settings, or return None if a setting does."""
    if one.get("fingerprint") == other.get("fingerprint"):  # other data under another path is simply another graph
        one, other = portable(one), portable(other)
    differing = {key for key in one.keys() | other.keys() if one.get(key) != other.get(key)}
    if "fingerprint" in differing:  # random splits follow from the data
        differing.discard("splits")
    else:
        differing = {key for key in differing if ".".join(key.split(".")[:2]) not in READING_KEYS}
    if differing - DIFFERENCES.keys():
        return None
    return [words for key, words in DIFFERENCES.items() if key in differing]


def result_key(tree: Tree, fingerprint: str, splits_hash: str, indices: list[int]) -> str:
    """It is equal for configs that give the same result with the same code, however they name the data and splits."""
    everything = flatten(tree)
    scored = without_later_keys(scored_in(tree))
    values = {key: value for key, value in scored.items() if key.split(".")[0] not in ("dataset", "split")}
    values |= {key: everything.get(key) for key in (*DATASET_KEYS, "train.seeds")}
    values |= flatten(tree["sweep"].get("winners") or {}, "sweep.winners.")
    numbers = {key: float(value) for key, value in values.items() if type(value) is int}  # 0 is 0.0
    return key_of([values | numbers, fingerprint, splits_hash, indices])


def key_of_result(result: Result) -> str:
    return result_key(result.config, result.dataset.fingerprint, result.split.hash, result.split.indices)


def run_key(result_key: str, source: str | None, model: str, dataset: str) -> str:
    """It is equal for two jobs without a sweep whose results could take each other's place, labels and all."""
    return key_of([result_key, source, model, dataset])


def job_key(result: Result) -> str:
    if result.sweep:
        return result.id
    return run_key(key_of_result(result), result.source, result.model, result.dataset.name)


def sweep_id(ledger_id: str, config: Config, trials: int) -> str:
    """It is the same for every job that resumes a sweep, wherever the output folder is moved."""
    labels = [config.model.name, config.dataset.name, config.sweep.name]
    return key_of([ledger_id, labels, trials, config.sweep.select, config.train.seeds])
