"""`hetero-bench download`: fill the data folder, for machines without a network."""

from hetero_bench.config import builtin
from hetero_bench.config.schema import DatasetConfig
from hetero_bench.errors import UserError
from hetero_bench.job import Job
from hetero_bench.terminal import count, warn


def run(job: Job) -> None:
    """Fetch and verify the chosen data set, or all of them if none is chosen."""
    datasets = [job.config.dataset]
    if "dataset" not in job.typed_keys and not job.config.dataset.reader.files():
        everything = (DatasetConfig.parse(builtin.read(f"dataset/{name}")) for name in builtin.options("dataset"))
        datasets = [dataset for dataset in everything if dataset.reader.files()]

    failed = []
    for dataset in datasets:
        try:
            size = sum(len(job.data.read(name)) for name in dataset.reader.files())
        except UserError as error:
            if len(datasets) == 1:
                raise
            warn(str(error))
            failed.append(dataset.name)
        else:
            print(f"{dataset.name}: {count(len(dataset.reader.files()), 'file')} verified, {size / 1e6:.1f} MB")
    print(f"The data folder is {job.data.root}")
    if failed:
        raise UserError(f"Still missing: {', '.join(failed)}. See the warnings above, then run this again.")
