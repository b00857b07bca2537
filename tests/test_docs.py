import re
import runpy
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest

from hetero_bench.config import builtin
from tests.running import UNTRACKED

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text_of(path):
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", text_of(target))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_python_example_runs(capsys):
    exec(re.search(r"```python\n(.*?)```", text_of(ROOT / "docs/metrics.md"), re.DOTALL)[1], {})
    assert float(capsys.readouterr().out.split()[0]) == pytest.approx(0.6931, abs=1e-4)


@pytest.mark.slow
def test_the_api_example_runs(cli, real_data):
    names = {}
    exec(re.search(r"```python\n(.*?)```", text_of(ROOT / "docs/python.md"), re.DOTALL)[1], names)
    assert (len(names["runs"]), len(names["answers"])) == (1, 183)


@pytest.mark.slow
def test_the_example_portfolio_runs(cli):
    (cli.cwd / "mine/model").mkdir(parents=True)
    example = re.search(r"```yaml\n(.*?)```", text_of(ROOT / "docs/auto.md"), re.DOTALL)[1]
    (cli.cwd / "mine/model/my_auto.yaml").write_text(example)
    assert (
        "5 members: logreg, trees, mlp, gcn, mine"
        in cli("--config-dir", "mine", "model=my_auto", "budget=smoke", *UNTRACKED).err
    )


def test_every_model_is_described():
    described = text_of(ROOT / "docs/models.md")
    for name in builtin.options("model"):
        assert re.search(rf"`(model=)?{name}`", described), name


def test_the_changelog_begins_with_this_release():
    release = tomllib.loads(text_of(ROOT / "pyproject.toml"))["project"]["version"]
    assert re.search(r"(?m)^## (.*)", text_of(ROOT / "CHANGELOG.md"))[1] == release


def test_the_version_flag_names_the_installed_release(cli):
    assert cli("--version").out == f"hetero-bench {version('hetero-bench')}\n"


def test_the_newcomers_files_are_the_ones_shown(cli):
    runpy.run_path(str(ROOT / "docs/example.py"))
    page = text_of(ROOT / "docs/diagnose.md")
    for name in ("nodes.csv", "edges.csv"):
        assert "\n".join(text_of(cli.cwd / name).splitlines()[:4]) in page
    words = re.search(r"hetero-bench diagnose (.*)", page)[1].split()
    assert cli("metrics", *words, "dataset.directed=auto").err in page


def test_the_example_study_runs(cli, real_data):
    (cli.cwd / "mine/study").mkdir(parents=True)
    example = re.search(r"```yaml\n(.*?)```", text_of(ROOT / "docs/studies.md"), re.DOTALL)[1]
    (cli.cwd / "mine/study/depth.yaml").write_text(example)
    words = "study=depth", "budget=smoke", "model=gcn", "sweep.workers=1", "mlflow.enabled=false"
    assert "GCN (layers=4)" in cli("study", "--config-dir", "mine", *words).out
