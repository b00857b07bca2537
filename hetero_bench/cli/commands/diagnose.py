from hetero_bench.base.files import write_text
from hetero_bench.base.interrupts import termination_as_interrupt
from hetero_bench.base.terminal import note, say
from hetero_bench.config.overrides import command_line, override_key, override_section
from hetero_bench.diagnosis.audit import audit
from hetero_bench.diagnosis.chance import FEWEST_SHUFFLES, MOST_SHUFFLES, shuffled_metrics
from hetero_bench.diagnosis.evidence import BLIND, Contest, Evidence
from hetero_bench.diagnosis.page import Diagnosis
from hetero_bench.diagnosis.verdict import verdict_on
from hetero_bench.experiment.description import describe_graph
from hetero_bench.experiment.identity import key_of
from hetero_bench.experiment.job import Job
from hetero_bench.records.formats import Record
from hetero_bench.records.result import GraphResult
from hetero_bench.reports.pages import html, screen
from hetero_bench.reports.pages.summary import graph_size, show_reading
from hetero_bench.running.job_folder import hold_folder

PAGE = "diagnosis.html"
NETWORKS_KEYS = ("graph.neighbors", "graph.self_loops")  # which the portfolio's members choose for themselves


def run(job: Job) -> None:
    contest = Contest(job)
    graph, dataset = contest.graph, job.config.dataset
    key = key_of(["diagnose", graph.fingerprint, contest.typed, contest.budget])
    with termination_as_interrupt(), hold_folder(job, key) as folder:
        result = GraphResult.of(folder=folder.path, **describe_graph(job.config, graph))
        note(f"{dataset.name}: {graph_size(result.dataset)}")
        show_reading(result.columns, result.dataset.notes)
        findings = audit(graph, contest.splits, result.dataset.labels, contest.score)
        shuffles = FEWEST_SHUFFLES if job.config.budget.name == "smoke" else MOST_SHUFFLES
        shuffled = shuffled_metrics(graph, dataset.nic_neighbors, shuffles)
        evidence = contest.run(folder.path)
        verdict = verdict_on(evidence)
        diagnosis = Diagnosis(graph, result, findings, shuffled, evidence, verdict, contest.remarks, _next(contest))

        folder.make_room(result)
        result.write(diagnosis=_numbers(diagnosis, evidence))
        write_text(folder.path / PAGE, html.render(diagnosis.page(), folder.path))
        screen.show([diagnosis.scores_table(), *diagnosis.summary()])
        say(f"\nThe whole diagnosis is in {folder.path / PAGE}")
        folder.finish()


def _next(contest: Contest) -> str:
    kept = [override for override in contest.typed if override_key(override) not in NETWORKS_KEYS]
    kept = [override for override in kept if override_section(override) not in ("model", "recipe")]
    names, text = contest.graph.names, []
    if names and names.free_text and "dataset.text" not in contest.job.typed_keys:
        text = [f"dataset.text={','.join(names.free_text)}"]
    return command_line(["model=auto", *kept, *text])


def _numbers(diagnosis: Diagnosis, evidence: Evidence) -> Record:
    choice = diagnosis.verdict.choice
    bases = dict(zip(BLIND, evidence.scores, strict=False)) | {"rewired": evidence.rewired}
    gains = {name: evidence.best.gain_over(base) for name, base in bases.items()}
    backtest = None
    if later := evidence.backtest:
        gain = later.best.gain_over(later.blind)
        backtest = {key: getattr(later, key) for key in ("cut_off", "until", "nodes")} | {
            "model": later.best.model,
            "gain": {"mean": gain.mean, "interval": gain.interval()},
            "scores": [candidate.record for candidate in later.scores],
        }
    return {
        "verdict": diagnosis.verdict.answer,
        "score": evidence.score,
        "model": choice.model,
        "neighbors": choice.neighbors,
        "command": diagnosis.command,
        "budget": evidence.budget,
        "gain_over": {base: {"mean": gain.mean, "interval": gain.interval()} for base, gain in gains.items()},
        "scores": [candidate.record for candidate in evidence.scores],
        "rewired": evidence.rewired.record,
        "backtest": backtest,
        "audit": diagnosis.findings,
        "shuffled": diagnosis.shuffled.agg(["min", "mean", "max"]).to_dict(),
    }
