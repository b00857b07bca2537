import re
from pathlib import Path

import pytest

from hetero_bench.config import builtin

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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


def test_every_model_and_its_keys_are_described():
    described = text_of(ROOT / "docs/models.md")
    for name in builtin.options("model"):
        for word in (name, *builtin.model_defaults(name)):
            assert re.search(rf"`(model[.=])?{word}\b", described), word
