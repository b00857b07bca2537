"""Write docs/reference.md from the keys in conf/ and the comments that describe them. `make reference` runs this.

A description is a comment beside or above a key that does not start in lower case. A key without one takes that of the
same key in another file, unless those disagree.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

CONF = Path(__file__).parents[1] / "conf"
PAGE = Path(__file__).with_suffix(".md")
OWN_GRAPHS = ("files", "pyg")
MOST_NAMED = 4  # options beside a default, and defaults in a row
LONGEST_DEFAULT = 30

INTRODUCTION = """\
<!-- Do not edit: `make reference` writes this from the comments in conf/. -->

# Reference of keys

Type a key as in `train.lr=0.05`. A [recipe](usage.md#where-a-value-comes-from) may replace these defaults, and
`--cfg job --resolve` shows a job's own values. `hetero-bench list` describes the choices of `dataset=`, `model=` and
the other groups. The `hydra.*` keys are [Hydra's](https://hydra.cc).
"""


@dataclass(frozen=True)
class Definition:
    key: str
    option: str
    default: str
    description: str
    has_children: bool


class UndescribedKeyError(Exception):
    pass


def render(conf: Path = CONF) -> str:
    parts = [INTRODUCTION]
    listed: dict[str, set[str]] = defaultdict(set)
    for title, definitions in sections(conf).items():
        options = {definition.option for definition in definitions}
        rows = []
        for (key, description), alike in by_meaning(definitions, listed).items():
            if description not in listed[key]:
                listed[key].add(description)
                rows.append([f"`{key}`", defaults_of(alike, options), description])
        parts.append(f"## {title}\n\n{table(['Key', 'Default', 'Meaning'], rows)}")
    parts.append(f"## Search spaces\n\n{spaces(conf)}")
    return "\n".join(parts)


def sections(conf: Path) -> dict[str, list[Definition]]:
    root = list(read(conf / "config.yaml"))

    def of_root(*names: str) -> list[Definition]:
        return [definition for definition in root if definition.key.partition(".")[0] in names]

    def of_group(name: str) -> list[Definition]:
        found = [definition for path in sorted((conf / name).glob("*.yaml")) for definition in read(path, name)]
        return [definition for definition in found if definition.key.startswith(f"{name}.")]

    datasets = of_group("dataset")
    titled = {
        "Training": of_root("train"),
        "The graph": of_root("graph"),
        "Splits": of_group("split"),
        "Sweeps": of_group("sweep"),
        "Slurm": of_group("cluster"),
        "Models": of_group("model"),
        "Recipes": of_group("recipe"),
        "Data sets": [definition for definition in datasets if definition.option not in OWN_GRAPHS],
        "Your own graph": [definition for definition in datasets if definition.option in OWN_GRAPHS],
        "Studies": of_root("study"),
        "Budgets": of_group("budget"),
        "Reports and predictions": of_root("report", "predict"),
    }
    placed = {definition for definitions in titled.values() for definition in definitions}
    return {"General": [definition for definition in root if definition not in placed]} | titled


def read(path: Path, group: str = "") -> Iterator[Definition]:
    text = path.read_text(encoding="utf-8")
    lines = text.splitlines()

    def walk(mapping: yaml.Node, prefix: str) -> Iterator[Definition]:
        for name, value in mapping.value:
            if name.value == "defaults":
                continue
            key = prefix + name.value
            has_children = isinstance(value, yaml.MappingNode) and bool(value.value)
            default = text[value.start_mark.index : value.end_mark.index]
            yield Definition(key, path.stem, default, description_at(lines, name.start_mark.line), has_children)
            if has_children and not value.flow_style:
                yield from walk(value, f"{key}.")

    is_global = not group or "@package _global_" in text
    return walk(yaml.compose(text), "" if is_global else f"{group}.")


def description_at(lines: list[str], number: int) -> str:
    first = number
    while first > 0 and lines[first - 1].lstrip().startswith("#"):
        first -= 1
    above = lines[first:number] if first > 0 else []  # the head of a file describes the file
    comment = lines[number].partition("  # ")[2] or " ".join(line.lstrip("# ") for line in above)
    return "" if comment[:1].islower() else comment


def by_meaning(definitions: list[Definition], listed: dict[str, set[str]]) -> dict[tuple[str, str], list[Definition]]:
    """Group the definitions by key and description, with the keys that most files have first."""
    described: dict[str, dict[str, list[Definition]]] = defaultdict(dict)
    for definition in definitions:
        if definition.description:
            described[definition.key][definition.description] = []
    inside_a_key = tuple(f"{key}." for key in described)
    for definition in definitions:
        key = definition.key
        if key not in described and (definition.has_children or key.startswith(inside_a_key)):
            continue
        candidates = [definition.description] if definition.description else list(described[key] or listed[key])
        if len(candidates) != 1:
            raise UndescribedKeyError(f"Describe {key} in {definition.option}.yaml, in a comment that is a sentence.")
        described[key].setdefault(candidates[0], []).append(definition)
    rows = {(key, text): alike for key, meanings in described.items() for text, alike in meanings.items()}
    half = len({definition.option for definition in definitions}) / 2
    common = {row: alike for row, alike in rows.items() if len(alike) > half}
    return common | rows


def defaults_of(alike: list[Definition], options: set[str]) -> str:
    """Give each default, and name its options unless they are many or all."""
    holders = defaultdict(list)
    for definition in alike:
        holders[shown(definition)].append(definition.option)
    if len(holders) > MOST_NAMED or sum(len(names) > MOST_NAMED for names in holders.values()) > 1:
        return "varies"
    if len(holders) == 1 and len(options) <= MOST_NAMED + 1:
        return next(iter(holders))
    if len(holders) == len(options) or (len(holders) > 1 and "varies" in holders):
        return "varies"
    cells = []
    for default, names in sorted(holders.items(), key=lambda holder: -len(holder[1])):
        cells.append(default if len(names) > MOST_NAMED else f"{default} in {', '.join(names)}")
    return "; ".join(cells)


def shown(definition: Definition) -> str:
    default = re.sub(r"^\$\{recipe:[\w.]+,(.*)\}$", r"\1", definition.default)
    if "${" in default or definition.has_children or len(default) > LONGEST_DEFAULT:
        return "varies"
    return f"`{default}`"


def spaces(conf: Path) -> str:
    values: dict[str, dict[str, str]] = defaultdict(dict)
    for path in sorted((conf / "sweep").glob("*.yaml")):
        for definition in read(path, "sweep"):
            if definition.key.startswith("sweep.space.") and not definition.has_children:
                values[definition.key.removeprefix("sweep.space.")][path.stem] = definition.default.strip("[]")
    sweeps = sorted({sweep for row in values.values() for sweep in row})
    rows = [[f"`{key}`", *(row.get(sweep, "") for sweep in sweeps)] for key, row in values.items()]
    return table(["Under `sweep.space`", *(f"`sweep={sweep}`" for sweep in sweeps)], rows)


def table(header: list[str], rows: list[list[str]]) -> str:
    first, *others = (f"| {' | '.join(cells)} |\n" for cells in [header, *rows])
    return "".join([first, "|---" * len(header) + "|\n", *others])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
