"""Choose the train, validation and test nodes, by a data set's own splits or at random."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np

from hetero_bench.base.bounds import Count, InnerShare, Natural, whole
from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import Graph, digest
from hetero_bench.data.own.settings import Chosen

PARTS = ("train", "val", "test")
VAL_SHARE = 0.2  # of the training nodes, where a given split has no validation nodes
FILLED = {
    "train": "training nodes, so the labelled nodes outside it are trained on",
    "val": "validation nodes, so a fifth of its training nodes serve as those",
    "test": "labelled test nodes, so the labelled nodes that it does not train on are held out",
}


@dataclass(frozen=True)
class SplitSettings:
    name: Literal["auto", "geom_gcn", "public", "random", "time"] = "auto"
    train: InnerShare = 0.6
    val: InnerShare = 0.2
    count: Annotated[int, whole(1, 10_000)] = 10
    seed: Natural = 0
    indices: tuple[Natural, ...] | None = None
    per_class: Count | None = None

    def __post_init__(self) -> None:
        if self.per_class and (self.name not in ("auto", "random") or self.train != SplitSettings.train):
            remedy = "Use it with split=random, and without split.train."
            raise UserError("split.per_class replaces the training share of random splits.", remedy, "split.per_class")
        if not self.per_class and self.train + self.val >= 1:
            raise UserError(
                f"split.train={self.train} and split.val={self.val} leave no test nodes. Keep their sum below 1."
            )
        if self.indices is not None and not 0 < len(self.indices) == len(set(self.indices)):
            raise UserError(
                f"split.indices={list(self.indices)} must name at least one split, and each only once. "
                "Use train.seeds to repeat a split."
            )


@dataclass(frozen=True, eq=False)
class Split:
    index: int
    train: np.ndarray
    val: np.ndarray
    test: np.ndarray
    is_tested_later: bool = False  # on a later state of the graph, so that this one needs no test nodes

    def __post_init__(self) -> None:
        if shared := int((np.sum([self.train, self.val, self.test], axis=0) > 1).sum()):
            raise UserError(
                f"Split {self.index} puts {shared} node(s) in more than one of train, val and test. "
                "Correct the masks, or leave them out."
            )
        for part in PARTS[:2] if self.is_tested_later else PARTS:
            if not getattr(self, part).any():
                raise UserError(
                    f"Split {self.index} has no {part} nodes. Change split.train and split.val, or use a larger graph."
                )

    @property
    def sizes(self) -> dict[str, int]:
        sizes = {part: int(getattr(self, part).sum()) for part in PARTS}
        return sizes | {"unused": len(self.train) - sum(sizes.values())}


@dataclass(frozen=True, eq=False)
class Earlier:
    """Models learn from this alone: the graph as it stood at a cut-off, with all training and validation nodes."""

    graph: Graph
    nodes: np.ndarray  # where each of its nodes is in the whole graph
    dates: tuple[str, str] | None = None  # of the cut-off, and of the newest test node
    trained_on: np.ndarray | None = None  # a mask of its nodes, if the validation nodes are unseen in training too


@dataclass(frozen=True, eq=False)
class Splits:
    """`members` are the splits in use, out of the `available` ones of their kind."""

    name: str
    members: tuple[Split, ...]
    available: int
    earlier: Earlier | None = None
    public: "Splits | None" = None  # Planetoid's own

    @classmethod
    def from_masks(cls, name: str, train: np.ndarray, val: np.ndarray, test: np.ndarray) -> "Splits":
        """The arrays have the shape (splits, nodes). Some sources store masks as integers."""
        masks = zip(train.astype(bool), val.astype(bool), test.astype(bool), strict=True)
        return cls(name, tuple(Split(index, *parts) for index, parts in enumerate(masks)), len(train))

    @property
    def indices(self) -> list[int]:
        return [split.index for split in self.members]

    def with_earlier(self, change: Callable[[Graph], Graph]) -> "Splits":
        """Change the earlier graph, if there is one. `change` must leave its nodes as they are."""
        return replace(self, earlier=replace(self.earlier, graph=change(self.earlier.graph))) if self.earlier else self

    def among(self, nodes: np.ndarray) -> "Splits":
        members = (
            Split(split.index, split.train[nodes], split.val[nodes], np.zeros(len(nodes), bool), is_tested_later=True)
            for split in self.members
        )
        return Splits(self.name, tuple(members), self.available)

    @property
    def hash(self) -> str:
        masks = [getattr(split, part) for split in self.members for part in PARTS]
        if self.earlier and self.earlier.trained_on is not None:
            masks.append(self.earlier.trained_on)
        return digest(*masks)


def completed(name: str, masks: np.ndarray, labels: np.ndarray, notes: list[str]) -> Splits | None:
    """Complete a user's masks of shape (3, splits, nodes), which may lack a part. Held-out nodes stay held out."""
    has_label = labels >= 0
    masks = np.pad(masks, [(0, 0), (0, 0), (0, len(labels) - masks.shape[2])])  # for the other kind of node
    if unlabelled := int(masks[:, :, ~has_label].any(axis=(0, 1)).sum()):
        notes.append(f"{unlabelled:,} node(s) without a label were taken out of the split.")
    masks = masks & has_label
    lacking = [part for part, mask in zip(PARTS, masks, strict=True) if not mask.any(axis=1).all()]
    for index, (train, val, test) in enumerate(masks.swapaxes(0, 1)):
        rest = has_label & ~(train | val | test)
        if not train.any():
            train |= rest
        elif not test.any():
            test |= rest
        if not test.any():
            test |= val
            val &= False
        if not val.any():
            random = np.random.default_rng(index)
            for label in np.unique(labels[train]):
                members = random.permutation(np.flatnonzero(train & (labels == label)))
                val[members[: round(VAL_SHARE * len(members))]] = True
            train &= ~val
    if "test" in lacking and not masks.any(axis=2).all():
        notes.append("The given split has no labelled test nodes, and too few others, so the splits are random.")
        return None
    notes += [Chosen(f"The given split has no {FILLED[part]} (split=random replaces it).") for part in lacking]
    return Splits.from_masks(name, *masks)


def choose_splits(own: Splits | None, labels: np.ndarray, settings: SplitSettings) -> Splits:
    if settings.name == "geom_gcn" and (own is None or own.name != "geom_gcn"):
        raise UserError("This data set has no Geom-GCN splits. Use split=auto or split=random.")
    if settings.name == "time" and (own is None or own.name != "time"):
        raise UserError("split=time needs a graph of your own whose edges have times. Use split=auto or split=random.")
    if settings.name == "public" and not (own := own and own.public):
        raise UserError("split=public is for dataset=cora, citeseer or pubmed.", "Use split=auto or random.", "split")
    if own is None or settings.name == "random":
        splits = random_splits(labels, settings)
    elif settings.name != "time" and settings != SplitSettings(name=settings.name, indices=settings.indices):
        raise UserError(
            "split.train, split.val, split.per_class, split.count and split.seed shape random splits, but this data "
            "set has its own. Add split=random, or pick some of its splits with split.indices=[0,1]."
        )
    else:
        splits = own
    if settings.indices is None:
        return splits
    if max(settings.indices) >= splits.available:
        raise UserError(
            f"split.indices names split {max(settings.indices)}, but there are {splits.available} "
            f"{splits.name} splits. Use indices from 0 to {splits.available - 1}."
        )
    return replace(splits, members=tuple(splits.members[index] for index in sorted(settings.indices)))


def random_splits(labels: np.ndarray, settings: SplitSettings) -> Splits:
    """Divide each class by the given shares. A split depends on its index, not on how many there are."""
    masks = np.zeros((len(PARTS), settings.count, len(labels)), dtype=bool)
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels[labels >= 0])]
    for index in range(settings.count):
        random = np.random.default_rng([settings.seed, index])
        for members in classes:
            train_end = max(1, round(settings.train * len(members)))
            val_end = max(train_end, round((settings.train + settings.val) * len(members)))
            if settings.per_class:
                train_end, val_end = settings.per_class, settings.per_class + round(settings.val * len(members))
            for part, nodes in enumerate(np.split(random.permutation(members), [train_end, val_end])):
                masks[part, index, nodes] = True
    if settings.per_class and not masks[-1].any():
        raise UserError(f"split.per_class={settings.per_class} leaves no test nodes.", "Lower it.", "split.per_class")
    if settings.per_class and (lost := sum(not masks[-1, 0, members].any() for members in classes)):
        warnings.warn(f"split.per_class={settings.per_class} leaves {lost} class(es) without test nodes.", stacklevel=1)
    return Splits.from_masks("random", *masks)


def untrained_classes(splits: Splits, labels: np.ndarray) -> dict[int, list[int]]:
    absent: dict[int, list[int]] = {}
    for split in splits.members:
        for label in np.setdiff1d(labels[labels >= 0], labels[split.train]):
            absent.setdefault(int(label), []).append(split.index)
    return absent
