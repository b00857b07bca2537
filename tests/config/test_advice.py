"""Each `key=value` that the docs or our messages give goes through the command line's parser."""

import ast
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import hydra
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf, open_dict

from hetero_bench.cli.arguments import rewrite
from hetero_bench.cli.composing import own_hydra
from hetero_bench.cli.parsing import parse
from hetero_bench.config import builtin
from hetero_bench.config.checks import build
from hetero_bench.config.overrides import override_key
from hetero_bench.config.study import StudySettings
from hetero_bench.config.trees import flatten
from hetero_bench.fits.sweep.space import Space

ROOT = Path(__file__).parents[2]
GROUPS = ("dataset", "model", "split", "recipe", "sweep", "cluster", "study", "budget")
SECTIONS = "|".join([*GROUPS, "graph", "train", "report", "predict", "paths", "mlflow", "hydra"])
OVERRIDE = re.compile(rf"(?<![\w./=$+-])(\+*(?:(?:{SECTIONS})(?:\.\w+)+|{'|'.join(GROUPS)}))=([^\s`'\"|]+)")
BLANK = "…"  # stands for what a message fills in
MISTAKES = {"train.fanout=[]", "dataset.num_classes=1"}  # which messages quote in order to refuse them
PYTHON = re.compile(r"model=(None|[A-Z]\w*)")  # an argument of hetero_bench.train
FILES = "dataset=files", "dataset.edges=edges.csv", "dataset.nodes=nodes.csv"
# What the keys of a section may need beside them.
CONTEXTS = {
    "dataset": [FILES, ("dataset=files",), ("dataset=pyg",)],
    "model": [("model=cagnn_gcn",), ("model=custom", "model._target_=ours.Net")],
    "train": [("train.batch_size=64",), ()],
    "sweep": [("sweep=tpe", "cluster=slurm", "train.batch_size=64"), ("sweep=cagnn", "sweep.select=shared")],
    "cluster": [("cluster=slurm",)],
    "hydra": [("cluster=slurm",), ("hydra/launcher=joblib",)],
    "study": [("command=study", "study=direction")],
    "budget": [("command=study", "study=direction")],
    "report": [("command=report",)],
    "predict": [("command=predict",)],
}


def overrides_in(text):
    for key, value in OVERRIDE.findall(text):
        while value.endswith((".", ",", ";", ":")) or any(
            value.endswith(end) and value.count(end) > value.count(start) for start, end in ("()", "[]", "{}")
        ):
            value = value[:-1]
        is_blank = not value or re.search(rf"{BLANK}|<|\.\.\.|\(\?", value)
        yield f"{key}={BLANK if is_blank else value}"


def literals_of(source):
    tree = ast.parse(source)
    formatted = [node for node in ast.walk(tree) if isinstance(node, ast.JoinedStr)]
    parts = {part for node in formatted for part in node.values}
    for node in formatted:
        yield "".join(part.value if isinstance(part, ast.Constant) else BLANK for part in node.values)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in parts:
            yield node.value


def advice():
    """Return where each override stands, but for those that name a file or a key that the docs have the user write."""
    texts = {path: "\n".join(literals_of(path.read_text())) for path in ROOT.glob("hetero_bench/**/*.py")}
    pages = {path: path.read_text() for path in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"))}
    texts |= pages | {path: path.read_text() for path in ROOT.glob("conf/**/*.yaml")}
    manual = "\n".join(pages.values())
    own_files = {f"{group}={name}" for group, name in re.findall(r"\w+/(\w+)/(\w+)\.yaml", manual)}
    own_keys = {f"model.{name}" for name in re.findall(r"(?m)^ *(\w+): ", manual)}
    own_keys -= {f"model.{key}" for name in builtin.options("model") for key in builtin.read(f"model/{name}")}
    places = {}
    for path, text in texts.items():
        for override in overrides_in(text):
            key, _, values = override.partition("=")
            if key not in own_keys and override not in MISTAKES and not PYTHON.fullmatch(override):
                each = [f"{key}={value}" for value in values.split(",")] if key in GROUPS else [override]
                places |= {one: path.relative_to(ROOT) for one in each if one not in own_files}
    return places


def contexts_of(override):
    key = override_key(override)
    if key in GROUPS:
        return [("model._target_=ours.Net",)] if override == "model=custom" else [()]
    section, _, name = key.removeprefix("sweep.space.").partition(".")
    choices = [(f"{section}={option}",) for option in options_with(section, name.partition(".")[0])]
    if key.startswith("sweep.space."):
        return [(*sweep, *choice) for choice in [(), *choices, *CONTEXTS["model"]] for sweep in CONTEXTS["sweep"]]
    usual = CONTEXTS.get(section, [()])
    return usual + choices if not choices or any(usual[0][:1] == each for each in choices) else choices + usual


def options_with(group, key):
    if group not in ("dataset", "model", "split"):
        return []
    return [option for option in builtin.options(group) if key in builtin.read(f"{group}/{option}")]


@cache
def complaint(context, overrides):
    """Return what the command says against these overrides, or None. Of a blank one, only the key is checked."""
    blanks = [override for override in overrides if override.endswith(BLANK)]
    words = rewrite([*context, *(override for override in overrides if override not in blanks)], sweeping=True)
    try:
        parsed = OverridesParser.create().parse_overrides(words)
        sweeps = [each for each in parsed if each.is_sweep_override()]
        if sweeps:
            first, others = sweeps[0], [word for word in words if word != sweeps[0].input_line]
            jobs = ((*others, f"{first.get_key_element()}={value}") for value in first.sweep_string_iterator())
            return next(filter(None, (complaint((), (*job, *blanks)) for job in jobs)), None)
        check(words, blanks)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def check(words, blanks):
    values = hydra.compose("config", words, return_hydra_config=any("hydra" in word for word in [*words, *blanks]))
    for blank in blanks:
        key = override_key(blank)
        section, _, name = key.rpartition(".")
        assert blank.startswith("+") or name in (OmegaConf.select(values, section) or ()), f"there is no key {key}"
    with open_dict(values):
        values.pop("hydra", None)
    config = parse(values, Path.cwd())
    settings = flatten(config.tree)
    for word in words:
        if word.partition("=")[2].strip("'") in ("true", "false", "null"):
            assert not isinstance(settings.get(override_key(word)), str), f"{word} arrives as text"
    if config.command == "study":
        build(StudySettings, config.study, "study")
    if config.model._target_.startswith("hetero_bench."):
        config.model.factory()
        if config.sweep.active:
            Space.of(config)


def failures(overrides):
    """Overrides with different keys are first tried together, since Hydra takes a tenth of a second each time."""
    rounds = defaultdict(list)
    for override in sorted(overrides):
        key = override_key(override)
        if key in GROUPS and override.endswith(BLANK):
            continue
        batches = rounds[contexts_of(override)[0], key in GROUPS]
        batch = next((batch for batch in batches if key not in batch), None)
        if batch is None:
            batches.append(batch := {})
        batch[key] = override
    found = {}
    for (context, _), batches in rounds.items():
        for batch in batches:
            for override in batch.values() if complaint(context, tuple(batch.values())) else ():
                if all(complaint(each, (override,)) for each in contexts_of(override)):
                    found[override] = complaint(context, (override,))
    return found


@pytest.fixture(autouse=True)
def _hydra(cli):
    with own_hydra():
        yield


@pytest.mark.filterwarnings("ignore:provider=hydra.searchpath")
def test_all_advice_in_the_docs_and_messages_is_accepted():
    places = advice()
    assert {"dataset.weight=false", "sweep.select=shared", "dataset.as_of=…"} <= places.keys()
    assert {place.suffix for place in places.values()} == {".py", ".md", ".yaml"}
    assert [f"{places[override]}: {override}: {why}" for override, why in failures(places).items()] == []


def test_bad_advice_is_found():
    text = "Use train.fanout=all, `train.rate=<x>`, model=gcnn or (dataset.label=false). train.epochs=5."
    bad = {"train.fanout=all", "train.rate=…", "model=gcnn", "dataset.label=false"}
    assert failures(overrides_in(text)).keys() == bad
