import pytest

from tests.running import TINY
from tests.studies.own import write_study


def names(cli):
    return sorted(run.info.run_name for run in cli.runs())


@pytest.mark.slow
def test_what_differs_between_a_studys_cells_comes_first(cli):
    study = "name: mine\ncells: [{model: mlp, model.name: MLP, train.epochs: 2, split.indices: [[0]], seed: [1, 2]}]"
    cli(*write_study(cli, study), "sweep.workers=1")
    assert [name.split()[:4] for name in names(cli)] == [["MLP", "on", "synthetic,", f"seed={n}"] for n in (1, 2)]
    assert "model=" not in names(cli)[0]


@pytest.mark.slow
def test_and_so_between_a_multiruns_jobs(cli):
    cli("-m", *TINY, "model=mlp", "train.lr=0.1,0.2")
    assert [name.split()[3] for name in names(cli)] == ["lr=0.1", "lr=0.2"]
