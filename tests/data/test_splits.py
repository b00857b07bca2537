import numpy as np
import pytest

from hetero_bench.base.errors import UserError
from hetero_bench.data.readers import Planetoid
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.splits import Splits, SplitSettings, choose_splits, random_splits, untrained_classes

LABELS = np.repeat([0, 1, 2, -1], [100, 50, 1, 7])
OWN = Splits.from_masks("official", *np.eye(3, dtype=np.uint8)[:, None].repeat(2, axis=1))


def test_random_splits_divide_each_class_and_leave_out_unlabelled_nodes():
    for split in random_splits(LABELS, SplitSettings()).members:
        counts = [np.bincount(LABELS[mask], minlength=3).tolist() for mask in (split.train, split.val, split.test)]
        assert counts == [[60, 30, 1], [20, 10, 0], [20, 10, 0]]
        assert split.sizes["unused"] == 7


def test_a_split_depends_on_its_index_and_seed_only():
    def hash_of(**settings):
        return choose_splits(None, LABELS, SplitSettings(**settings)).hash

    assert hash_of(indices=(3,), count=5) == hash_of(indices=(3,), count=20)
    assert len({hash_of(indices=(3,)), hash_of(indices=(4,)), hash_of(indices=(3,), seed=1)}) == 3


def test_auto_prefers_the_data_sets_own():
    assert choose_splits(OWN, LABELS, SplitSettings()) is OWN
    assert choose_splits(OWN, LABELS, SplitSettings(name="random")).name == "random"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "geom_gcn"}, "no Geom-GCN splits"),
        ({"indices": (2,)}, "from 0 to 1"),
        ({"indices": (0, 0)}, "each only once"),
        ({"train": 0.5}, "Add split=random"),
        ({"train": 0.9}, "leave no test nodes"),
    ],
)
def test_impossible_splits_are_refused(settings, message):
    with pytest.raises(UserError, match=message):
        choose_splits(OWN, LABELS, SplitSettings(**settings))


def test_overlapping_masks_are_an_error():
    with pytest.raises(UserError, match="1 node"):
        Splits.from_masks("own", np.array([[1, 1, 0]]), np.array([[0, 1, 0]]), np.array([[0, 0, 1]]))


def test_classes_without_a_training_node_are_found():
    assert untrained_classes(OWN, np.array([0, 0, 1])) == {1: [0, 1]}


def test_per_class_sets_the_number_of_training_nodes_of_each_class():
    with pytest.warns(UserWarning, match="1 class"):
        split = random_splits(LABELS, SplitSettings(per_class=20, val=0.5)).members[0]
    counts = [np.bincount(LABELS[mask], minlength=3).tolist() for mask in (split.train, split.val, split.test)]
    assert counts == [[20, 20, 1], [50, 25, 0], [30, 5, 0]]


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"per_class": 90}, "split.per_class"),
        ({"per_class": 5, "train": 0.1}, "split.per_class"),
        ({"name": "public"}, "split"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(settings, key):
    with pytest.raises(UserError) as raised:
        choose_splits(None, LABELS, SplitSettings(**settings))
    assert raised.value.key == key


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cora", "citeseer", "pubmed"])
def test_the_public_split_is_pygs(name, real_data):
    from torch_geometric.io import read_planetoid_data

    graph, own = Planetoid(name).read(DataFolder(real_data))
    (split,) = choose_splits(own, graph.y, SplitSettings(name="public")).members
    theirs = read_planetoid_data(str(real_data / "planetoid/data"), name)
    for part in ("train", "val", "test"):
        np.testing.assert_array_equal(getattr(split, part), theirs[f"{part}_mask"])
