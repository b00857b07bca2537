"""Our links open these tables and charts. MLflow keeps each as a tag of the experiment, and calls it a view."""

import json

from hetero_bench.training.scoring.scores import SCORES

WORKFLOW = "workflowType=machine_learning"  # without it, MLflow opens its view for language models
TAG_PREFIX, JOBS = "mlflow.sharedViewState.", "hetero-bench"
PARENT_TAG, SOURCE_TAG = "mlflow.parentRunId", "mlflow.source.name"
RUN_NAME, CREATED, SOURCE = "attributes.`Run Name`", "runDateAndNestInfo", "attributes.`Source`"
X_AXES = [{"key": name, "type": "METRIC"} for name in ("nic", "h_neighbor")]


def page(experiment_id: str, key: str) -> str:
    return f"#/experiments/{experiment_id}/runs?{WORKFLOW}&viewStateShareKey={key}"


def of_jobs(scores: list[str]) -> str:
    """Return the view of all jobs. It leaves out child runs, which would use up MLflow's page of 100 runs.

    On a first visit, a window of 1,600 pixels leaves 935 for the table, which hold all up to the first test score.
    MLflow leaves out a column that no run has, but draws an empty chart, so only `scores` get charts.
    """
    tests = [f"test_{score}_mean" for score in SCORES]
    others = [name for score in SCORES for name in (f"test_{score}_std", f"val_{score}_mean")]
    widths = {RUN_NAME: 270, CREATED: 45, SOURCE: 65, "params.`model`": 90, "params.`dataset`": 90}
    widths |= _columns("metrics", ["nic", "h_neighbor", *tests, *others, "progress"])
    charts: list[dict[str, object]] = []
    for test in (f"test_{score}_mean" for score in scores or SCORES):
        charts.append({"type": "BAR", "metricKey": test})
        charts += [{"type": "SCATTER", "xaxis": x, "yaxis": {"key": test, "type": "METRIC"}} for x in X_AXES]
    state = _state(widths, charts, searchFilter=f"tags.`{PARENT_TAG}` IS NULL")
    return json.dumps({"name": "Jobs", "createdAt": 0, "state": state})


def of_trials(run_id: str, keys: list[str], score: str) -> str:
    """Return the view of one sweep's trials, from the best. It has no name, as MLflow allows only 40 named ones."""
    val = f"val_{score}_mean"
    widths = {RUN_NAME: 270, CREATED: 45} | _columns("metrics", [val]) | _columns("params", keys)
    chart: dict[str, object] = {"type": "PARALLEL", "selectedParams": keys, "selectedMetrics": [val]}
    return _state(widths, [chart], searchFilter=f"tags.`{PARENT_TAG}` = '{run_id}'", orderByKey=f"metrics.`{val}`")


def link_to_trials(uri: str, experiment_id: str, run_id: str) -> str:
    """Return a sweep's source, the one cell of its row that can be a link. It must be a URL with `/git/` in it.

    MLflow shows its last word. As it names no host, a browser stays at the present port or tunnel.
    """
    scheme = "https" if uri.startswith("https:") else "http"
    return f"{scheme}:./?trials{page(experiment_id, run_id)}&compareRunsMode=CHART&source=/git/trials"


def _columns(kind: str, names: list[str]) -> dict[str, int]:
    return {f"{kind}.`{name}`": max(70, 30 + 6 * len(name)) for name in names}


def _state(widths: dict[str, int], charts: list[dict[str, object]], **search: str) -> str:
    """MLflow adds a chart of every metric to the section "Model metrics", so that one is folded."""
    scores = {"uuid": "Scores", "name": "Scores", "display": True, "columns": min(len(charts), 3), "cardHeight": 480}
    state = {
        "selectedColumns": [*widths],
        "columnOrder": [*widths],
        "columnWidths": widths,
        "runsHiddenMode": "SHOW_ALL",
        "compareRunCharts": [chart | {"uuid": str(n), "metricSectionId": "Scores"} for n, chart in enumerate(charts)],
        "compareRunSections": [scores, {"uuid": "Model metrics", "name": "Model metrics", "display": False}],
        "isAccordionReordered": True,
    }
    return json.dumps(state | search)
