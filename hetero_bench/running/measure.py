from hetero_bench.experiment.description import describe_graph
from hetero_bench.experiment.identity import key_of
from hetero_bench.experiment.job import Job
from hetero_bench.records.result import GraphResult
from hetero_bench.running.job_folder import hold_folder


def measure(job: Job) -> GraphResult:
    graph, _ = job.graphs.load(job.config)
    with hold_folder(job, key_of(["metrics", graph.fingerprint, job.config.dataset.nic_neighbors])) as folder:
        result = GraphResult.of(folder=folder.path, **describe_graph(job.config, graph))
        folder.make_room(result)
        result.write()
        folder.finish()
    return result
