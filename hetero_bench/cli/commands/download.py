from hetero_bench.base.errors import UserError
from hetero_bench.base.terminal import count, note, say, warn
from hetero_bench.config import builtin
from hetero_bench.config.schema import DatasetConfig
from hetero_bench.data import relations
from hetero_bench.data.families import with_all_levels
from hetero_bench.data.sources import is_pinned
from hetero_bench.experiment.job import Job


def run(job: Job) -> None:
    """Fetch and verify what the chosen data set and model need, or all small graphs if no data set is chosen."""
    datasets = [job.config.dataset]
    embeddings = [name for name in relations.UPSTREAM_NAMES if name == job.config.model.arguments.get("embedding")]
    if "dataset" not in job.typed_keys and not job.config.dataset.reader.files():
        large = builtin.large_datasets()
        datasets = [DatasetConfig.stored(name) for name in builtin.stored_datasets() if name not in large]
        note("Fetching the small graphs. A large one is fetched by its name, as in `download dataset=penn94`.")
        embeddings = list(relations.UPSTREAM_NAMES)

    if not datasets[0].reader.files():  # PyG fetches its own, and the others have nothing to fetch
        graph, _ = job.graphs.load(job.config)
        say(f"{job.config.dataset.name} is ready, with {count(graph.num_nodes, 'node')}")
        return

    failed = []
    for dataset in datasets:
        try:
            names = with_all_levels(dataset.reader.files())
            if dataset.relations:
                names += [relations.file_name(dataset.relations, embedding) for embedding in embeddings]
            size = sum(job.data.verified(name).stat().st_size for name in names)
            if by_size := not all(map(is_pinned, names)):
                dataset.reader.read(job.data)
        except UserError as error:
            if len(datasets) == 1:
                raise
            warn(str(error))
            failed.append(dataset.name)
        else:
            how = " by the graph's published size" if by_size else ""
            say(f"{dataset.name}: {count(len(names), 'file')} verified{how}, {size / 1e6:,.1f} MB")
    say(f"The data folder is {job.data.root}")
    if failed:
        raise UserError(f"Still missing: {', '.join(failed)}. See the warnings above, then run this again.")
