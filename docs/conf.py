"""Sphinx's settings for `make docs`. The sources lie at the top of the checkout, so links work as in the repository."""

import re
import tomllib
from pathlib import Path

from sphinx.application import Sphinx

project = "hetero-bench"
release = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]["version"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs", "docs/**"]
extensions = ["myst_parser"]
myst_heading_anchors = 4
smartquotes = False
html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
html_copy_source = False
html_show_search_summary = False  # a browser cannot fetch the excerpts of a site that is opened as files


def add_menu(_: Sphinx, name: str, source: list[str]) -> None:
    """Make each row of the README's table of pages a part of the menu."""
    if name != root_doc:
        return
    for topic, links in re.findall(r"(?m)^\| ([\w ]+) \| (\[.*) \|$", source[0]):
        pages = "\n".join(re.findall(r"\]\((.*?)\.md\)", links))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {topic}\n\n{pages}\n```\n"


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_menu)
