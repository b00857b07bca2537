import pytest

from tests.running import UNTRACKED


@pytest.mark.parametrize(
    "values", [f"[{','.join(map(str, range(1, 301)))}]", f"'int(1,{10**30})'"], ids=["list", "int"]
)
def test_a_huge_grid_is_refused_before_a_model_is_built_for_any_value(cli, monkeypatch, values):
    built = []
    monkeypatch.setattr("hetero_bench.fits.sweep.space.blank_model", lambda *_, **sizes: built.append(sizes))
    space = (f"+sweep.space.{key}={values}" for key in ("model.hidden", "train.epochs", "train.patience"))
    assert "sweep=tpe" in cli.error(*UNTRACKED[:2], "mlflow.enabled=false", *space)
    assert not built
