"""`hetero-bench predict`: score a graph with the models that a run saved."""

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import check_writable
from hetero_bench.base.terminal import count, show_rows
from hetero_bench.experiment.job import Job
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
    frame, backtest = predict(config.predict.run, config.dataset.reader if names_a_graph else None, typed, job.data)
    write_csv(job.folder / PREDICTIONS, frame)
    unlabelled = frame[frame.label == ""]
    rows = [
        (f"Predicted {name}", f"{count(size, 'node')}, {(unlabelled.predicted == name).sum():,} of them unlabelled")
        for name, size in frame.predicted.value_counts().items()
    ]
    if backtest:
        rows.append(("Backtest", backtest))
    show_rows(f"Scored {count(len(frame), 'node')}", [*rows, ("Predictions", str(job.folder / PREDICTIONS))])
