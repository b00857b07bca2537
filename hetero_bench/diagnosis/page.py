from dataclasses import dataclass

import numpy as np
import pandas as pd

from hetero_bench.config import builtin
from hetero_bench.data.graph import Graph
from hetero_bench.diagnosis.audit import Finding
from hetero_bench.diagnosis.evidence import Candidate, Evidence
from hetero_bench.diagnosis.verdict import HEADLINES, Conclusion, spread
from hetero_bench.metrics import nic
from hetero_bench.records.result import GraphResult
from hetero_bench.reports.pages.charts import COLORS, Chart, Panel, series, shorten
from hetero_bench.reports.pages.page import Block, Bullets, Command, Entry, Heading, Page, Row, Tabular, number, percent
from hetero_bench.reports.pages.summary import METRIC_NAMES, graph_size
from hetero_bench.reports.runs import METRICS, metrics_of
from hetero_bench.training.scoring.scores import SCORES

MOST_CLASSES, MOST_ANNOTATED = 25, 10


@dataclass(frozen=True, eq=False)
class Diagnosis:
    graph: Graph
    result: GraphResult
    findings: list[Finding]
    shuffled: pd.DataFrame
    evidence: Evidence
    verdict: Conclusion
    remarks: list[str]
    command: str

    def summary(self) -> list[Block]:
        flags = [f"{finding.check}: {finding.text}" for finding in self.findings if finding.flagged]
        cautions: list[Block] = ["Keep in mind:", Bullets([*flags, *self.remarks])] if flags or self.remarks else []
        verdict = self.verdict
        return [
            Heading(HEADLINES[verdict.answer]),
            verdict.reasons,
            verdict.advice,
            *cautions,
            f"Next, blend these and more models{', and write predictions.csv' if self.graph.names else ''}:",
            Command(self.command),
        ]

    def page(self) -> Page:
        dataset = self.result.dataset
        rows: list[Row] = [
            [f.check, Entry("flagged" if f.flagged else "fine", bold=f.flagged), f.text] for f in self.findings
        ]
        audit = Tabular("audit", "What could make the scores mislead.", ["Check", "Result", ""], rows, labels=3)
        direction = "directed" if dataset.directed else "undirected"
        blocks = [f"{graph_size(dataset)}, {dataset.features:,} features; {direction}.", *self.summary()]
        blocks += [Heading("Evidence from training"), self.scores_table(), self._gains_chart()]
        blocks += [Heading("Audit"), audit]
        blocks += [Heading("The graph's metrics")]
        if self.result.graph_metrics.h_edge is None:  # as with two kinds of node
            blocks += ["They compare the labels of neighbours, and here no edge joins two labelled nodes."]
        else:
            blocks += [self._chance_table(), *self._classes(), self._benchmarks_chart()]
        if dataset.notes:
            blocks += [Heading("How the data was read"), Bullets(dataset.notes)]
        return Page(f"Will a GNN help on {dataset.name}?", blocks)

    def scores_table(self) -> Tabular:
        evidence = self.evidence
        rows: list[Row] = [
            [
                Entry(name, bold=score is self.verdict.choice),
                *(["diverged"] * 2 if np.isnan(score.val) else [percent(score.val), percent(score.test, score.std)]),
                "" if score is evidence.blind else spread(score.gain_over(evidence.blind)),
            ]
            for name, score in self._scores().items()
        ]
        caption = (
            f"{SCORES[evidence.score].name} in percent, with {evidence.budget}. "
            "The intervals are 95% ones, paired by test node. Bold is validation's choice."
        )
        header = ["Model", "Validation", "Test", f"Gain over {evidence.blind.model}"]
        if backtest := evidence.backtest:
            header.append("Backtest")
            caption += f" The backtest is on the nodes that came after {backtest.cut_off}, up to {backtest.until}."
            tests = ["diverged" if np.isnan(score.val) else percent(score.test) for score in backtest.scores]
            rows = [[*row, test] for row, test in zip(rows, [*tests, ""], strict=True)]
        return Tabular("scores", caption[0].upper() + caption[1:], header, rows)

    def _scores(self) -> dict[str, Candidate]:
        scores = {score.name: score for score in self.evidence.scores}
        return scores | {f"{self.evidence.rewired.name}, rewired": self.evidence.rewired}

    def _gains_chart(self) -> Chart:
        blind = self.evidence.blind
        gains = {name: score.gain_over(blind) for name, score in self._scores().items() if score is not blind}
        numbers = pd.DataFrame(
            [(name, g.mean, g.interval()[1] - g.mean) for name, g in gains.items()], columns=["model", "gain", "reach"]
        )

        def draw(panels: list[Panel]) -> None:
            reach = 100 * numbers.reach.replace(np.inf, np.nan).fillna(0)
            panels[0].axvline(0, color="black", lw=1)
            panels[0].errorbar(100 * numbers.gain, numbers.model, xerr=reach, **series(0, ls="", capsize=3))
            panels[0].set(xlabel=f"Gain over {blind.model} on test (points)", ylim=(len(numbers) - 0.5, -0.5))

        caption = "Each gain with its interval. One that crosses 0 could be chance."
        return Chart("gains", caption, numbers, draw, panel_inches=(6, 0.5 + 0.27 * len(numbers)))

    def _chance_table(self) -> Tabular:
        ours, rows = metrics_of(self.result), list[Row]()
        for metric in METRICS:
            low, mean, high = self.shuffled[metric].agg(["min", "mean", "max"])
            side = Entry("within")
            if ours[metric] > high + 1e-9 or ours[metric] < low - 1e-9:
                side = Entry("above" if ours[metric] > high else "below", bold=True)
            span = f"{number(low)} to {number(high)}"
            rows.append([METRIC_NAMES[metric], number(ours[metric]), number(mean), span, side])
        caption = (
            f"Each metric beside what {len(self.shuffled)} shuffles of the labels give. "
            "Only a value outside their range says anything of the labels. "
            "A higher NIC, or a lower H_neighbor, means that neighbours tell more of a node's class."
        )
        return Tabular("chance", caption, ["Metric", "This graph", "Shuffled", "Their range", "Against chance"], rows)

    def _classes(self) -> list[Block]:
        metrics, sizes = self.result.graph_metrics, np.bincount(self.graph.y[self.graph.y >= 0])
        shown = np.sort(np.argsort(-sizes, stable=True)[:MOST_CLASSES])
        names = [self.result.dataset.labels[label] for label in shown]
        matrix = np.array(metrics.compatibility)[np.ix_(shown, shown)]
        which = f" These are the {MOST_CLASSES} largest classes." if len(sizes) > MOST_CLASSES else ""

        def draw(panels: list[Panel]) -> None:
            axes, labels = panels[0], [shorten(name, 20) for name in names]
            axes.figure.colorbar(axes.imshow(matrix, cmap="Blues", vmin=0), label="Share of the neighbours")
            axes.set_xticks(range(len(names)), labels, rotation=45, ha="right")
            axes.set_yticks(range(len(names)), labels)
            axes.set(xlabel="Class of the neighbour", ylabel="Class of the node")
            axes.grid(False)
            if len(names) <= MOST_ANNOTATED:
                for (row, column), share in np.ndenumerate(matrix):
                    color = "white" if share > 0.6 * matrix.max() else "black"
                    axes.text(column, row, f"{share:.2f}", ha="center", va="center", color=color)

        by_class = pd.DataFrame(
            {"Class": names, "Nodes": sizes[shown], "Share": sizes[shown] / sizes.sum()}
            | {"H_neighbor": [metrics.h_neighbor_by_class[label] for label in shown]}
        )
        caption = (
            "The compatibility matrix. "
            f"A GNN can tell two classes apart by their neighbours if their rows differ.{which}"
        )
        chart = Chart("compatibility", caption, pd.DataFrame(matrix), draw, panel_inches=(6, 3.2 + 0.1 * len(names)))
        caption = f"The lower a class's H_neighbor, the more alike its nodes' neighbourhoods.{which}"
        return [chart, Tabular.of("classes", caption, by_class)]

    def _benchmarks_chart(self) -> Chart:
        ours = metrics_of(self.result) | {"nic": nic(self.graph, "both")}
        numbers = pd.DataFrame(builtin.read("tables/benchmarks")).T
        numbers.loc["this graph"] = {metric: ours[metric] for metric in numbers}

        def draw(panels: list[Panel]) -> None:
            for axes, metric in zip(panels, numbers, strict=True):
                values = numbers[metric].dropna().sort_values()
                axes.barh(values.index, values, color=[COLORS[name == "this graph"] for name in values.index])
                for label in axes.get_yticklabels():
                    label.set_fontweight("bold" if label.get_text() == "this graph" else "normal")
                axes.set(xlabel=METRIC_NAMES[str(metric)])
                axes.grid(False, axis="y")

        caption = "This graph among the benchmarks, all taken as undirected."
        return Chart("benchmarks", caption, numbers, draw, numbers.shape[1])
