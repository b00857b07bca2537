import copy
import re
from dataclasses import dataclass, field
from typing import Any

from hetero_bench.base.bounds import Count, Positive
from hetero_bench.base.errors import UserError, mistakes_in, suggest
from hetero_bench.config import builtin
from hetero_bench.config.checks import build
from hetero_bench.config.schema import Config
from hetero_bench.config.study import BUDGETS, BudgetName
from hetero_bench.config.trees import flatten
from hetero_bench.data.graph import Graph
from hetero_bench.training.settings import FANOUT, STEPS
from hetero_bench.training.traits import Traits


@dataclass(frozen=True)
class When:
    directed: bool | None = None
    least_nodes: Count = 1
    most_degree: Positive | None = None  # the mean
    least_budget: BudgetName = "smoke"

    def holds(self, graph: Graph, budget: str) -> bool:
        sources, targets = graph.edge_index
        is_directed = graph.directed and int((sources != targets).sum()) < 2 * graph.num_edges
        return (
            self.directed in (None, is_directed)
            and graph.num_nodes >= self.least_nodes
            and (self.most_degree is None or 2 * graph.num_edges <= self.most_degree * graph.num_nodes)
            and BUDGETS.index(budget) <= BUDGETS.index(self.least_budget)
        )


@dataclass(frozen=True)
class MemberSettings:
    use: str
    about: str = ""  # in plain words, for the summary
    model: dict[str, Any] = field(default_factory=dict)
    graph: dict[str, Any] = field(default_factory=dict)
    train: dict[str, Any] = field(default_factory=dict)
    longer: Positive = 1  # its epochs, as a multiple of train.epochs
    when: When = When()  # it runs if all of these hold


def member_configs(config: Config, graph: Graph) -> dict[str, Config]:
    """Return the configs of the members that suit this graph and the budget. A mistake in any member shows now."""
    arguments = config.model.arguments
    configs = {}
    for name, values in arguments["members"].items():
        if values is None:
            continue
        if not re.fullmatch(r"\w[\w-]*", name):
            raise UserError(f"model.members.{name} names a folder. Use only letters, digits, _ and -.")
        member = build(MemberSettings, values, f"model.members.{name}")
        with mistakes_in(f"model.members.{name}"):
            member_config = _config_of(name, member, config)
        if member.when.holds(graph, arguments["budget"]):
            configs[name] = member_config
    if not configs:
        raise UserError("No member of the portfolio suits this graph and budget. Add one under model.members.")
    return configs


def _config_of(name: str, member: MemberSettings, config: Config) -> Config:
    models = [model for model in builtin.options("model") if model != "auto"]
    if member.use not in models:
        remedy = f"For your own, use custom and set model._target_. {suggest(member.use, models)}"
        raise UserError(f"use={member.use} is no model.", remedy)
    written = builtin.read(f"model/{member.use}")
    described = {key: value for key, value in written.items() if key not in ("space", "per_dataset")}
    labels = {"id": member.use, "name": f"{config.model.name}-{name}"}
    tree = copy.deepcopy(config.tree)
    tree["recipe"] = {"requested": "none", "name": "none"}
    tree["model"] = described | builtin.model_defaults(member.use) | labels | member.model
    tree["graph"] |= member.graph
    most = config.model.arguments["most_epochs"].get(config.model.arguments["budget"], config.train.epochs)
    tree["train"] |= {"epochs": max(1, round(member.longer * min(config.train.epochs, most)))} | member.train
    member_config = Config.parse(tree).with_own_defaults(flatten(member.model, "model."))
    if config.train.batch_size and Traits.of_class(member_config.model.factory()).is_fitted:  # it takes no steps
        return member_config.with_values({"train.batch_size": None, "train.fanout": list(FANOUT), "train.steps": STEPS})
    return member_config
