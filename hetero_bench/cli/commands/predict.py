import pandas as pd

from hetero_bench.base.errors import UserError, listing
from hetero_bench.base.files import check_writable
from hetero_bench.base.terminal import aligned, count, say, show_rows
from hetero_bench.data.own.layout.columns import names_in
from hetero_bench.experiment.job import Job
from hetero_bench.predicting.explaining import EXPLANATIONS, OWN
from hetero_bench.predicting.new_graph import predict
from hetero_bench.records.predictions import PREDICTIONS
from hetero_bench.records.spreadsheet import write_csv

OF_A_TRAINING = ("model", "train", "graph", "split", "sweep", "recipe", "seed")


def run(job: Job) -> None:
    config = job.config
    if config.predict.run is None:
        raise UserError("Which run's models? Set predict.run to the folder that its summary shows under Files.")
    for key in sorted(job.typed_keys):
        if key.split(".")[0] in OF_A_TRAINING:
            raise UserError(f"{key} has no effect on predict, which takes the run's own settings. Remove it.")
    check_writable(job.folder)
    names_a_graph = config.dataset.id != "synthetic" or any(key.startswith("dataset") for key in job.typed_keys)
    typed = {key.removeprefix("dataset.") for key in job.typed_keys if key.startswith("dataset.")}
    reader = config.dataset.reader if names_a_graph else None
    frame, backtest, reasons = predict(config.predict.run, reader, typed, job.data, names_in(config.predict.explain))
    write_csv(job.folder / PREDICTIONS, frame)
    unlabelled = frame[frame.label == ""]
    rows = [
        (f"Predicted {name}", f"{count(size, 'node')}, {(unlabelled.predicted == name).sum():,} of them unlabelled")
        for name, size in frame.predicted.value_counts().items()
    ]
    if backtest:
        rows.append(("Backtest", backtest))
    rows.append(("Predictions", str(job.folder / PREDICTIONS)))
    if reasons is not None:
        write_csv(job.folder / EXPLANATIONS, reasons)
        rows.append(("Explanations", str(job.folder / EXPLANATIONS)))
        for id, own in reasons.groupby("id", sort=False):
            _show_reasons(str(id), own)
    show_rows(f"Scored {count(len(frame), 'node')}", rows)


def _show_reasons(id: str, reasons: pd.DataFrame) -> None:
    first = reasons.iloc[0]
    title = f"Node {id}: {first['class']} {first.probability:.1%}"
    if not first.column:
        say(f"{title}. No single column moves that.\n")
        return
    lines = [("Odds", "Column", "Value", "Usual value", "If usual")]
    for reason in reasons.itertuples():
        column = reason.column if reason.whose == OWN else f"neighbours' {reason.column}"
        value = listing([reason.value]) if reason.whose == OWN else reason.value
        odds = f"×{_rounded(reason.odds_ratio)}" if reason.odds_ratio > 1 else f"÷{_rounded(1 / reason.odds_ratio)}"
        lines.append((odds, column, value, listing([reason.usual]), f"{reason.probability_if_usual:.1%}"))
    say("\n".join([title, *aligned(lines), ""]))


def _rounded(factor: float) -> str:
    return f"{factor:.3g}" if factor < 100 else f"{factor:,.0f}"
