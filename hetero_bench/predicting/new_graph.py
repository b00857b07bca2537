"""Score a graph with a saved model: the training's own, a later state of it, or another with the same columns."""

from collections.abc import Sequence, Set
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd

from hetero_bench.base.errors import UserError
from hetero_bench.base.terminal import count, note, warn
from hetero_bench.config.schema import DatasetConfig
from hetero_bench.data.edges import codes
from hetero_bench.data.graph import Graph, Names
from hetero_bench.data.own.files import Files
from hetero_bench.data.own.formats.content import Held
from hetero_bench.data.own.opening import read_files
from hetero_bench.data.own.preparing import apply
from hetero_bench.data.own.pyg import Pyg
from hetero_bench.data.own.settings import PATH_KEYS, Settings
from hetero_bench.data.readers import Reader
from hetero_bench.data.sources import DataFolder
from hetero_bench.predicting.explaining import explain, find_nodes
from hetero_bench.predicting.origin import Origin, TrainingGraph, places_of
from hetero_bench.predicting.predictor import Predictor
from hetero_bench.records.migrations.files import code_pages
from hetero_bench.records.predictions import Predictions
from hetero_bench.records.saved_model import SavedModel
from hetero_bench.reports.pages.summary import show_reading
from hetero_bench.training.scoring.blending import as_logits
from hetero_bench.training.scoring.decisions import score_answers
from hetero_bench.training.scoring.labeled import Labeled
from hetero_bench.training.scoring.scores import ACCURACY, SCORES, Score

OF_THE_TRAINING_ONLY = {*PATH_KEYS, "split", "ignore", "text", "keep", "categories", "encoding", "code_pages"}
OF_THE_TRAINING_ONLY |= {"weight", "time", "as_of"}
ENDS = {"source", "target"}


def predict(
    run: Path, reader: Reader | None, typed: Set[str], data: DataFolder, explained: Sequence[str] = ()
) -> tuple[pd.DataFrame, str | None, pd.DataFrame | None]:
    """Return the predictions, the score on the labels that the training lacked in words, and any explanations."""
    predictor = Predictor.load(run)
    origin = Origin.find(predictor.training, read_like_the_training(predictor, reader, typed, data))
    nodes = find_nodes(origin.names, explained) if explained else []
    show_reading(origin.names.columns, origin.names.notes)
    predictions = predictor.predictions(origin)
    if not origin.is_unchanged:
        note(f"note: {(origin.places >= 0).sum():,} of the {count(len(origin.places), 'node')} were in the training.")
    if origin.is_later and origin.has_new_label.any():
        note("note: dataset.as_of is later than in the training, so every label counts as a new outcome.")
        in_both = origin.has_new_label & (origin.labels >= 0)
        if in_both.any() and np.array_equal(origin.graph.y[in_both], origin.labels[in_both]):
            warn("No label of the training has changed. Unless they are new outcomes, empty them for a true score.")
    elif changed := int(((origin.all_labels != origin.labels) & ~origin.has_new_label).sum()):
        note(f"note: {count(changed, 'label')} changed. To score all as new outcomes, set a later dataset.as_of.")
    if predictor.reads_labels:
        _tell_of_labels(origin)
    score = SCORES[predictor.description.dataset["score"]]
    reasons = explain(predictor, origin, predictions, nodes) if nodes else None
    return predictions.frame(origin.names, origin.graph.y), _backtest(predictions, origin, score), reasons


def _tell_of_labels(origin: Origin) -> None:
    old, new = int((origin.labels >= 0).sum()), int(origin.has_new_label.sum())
    if new:
        note(
            f"note: The model reads labels. It scored the labelled nodes with the {old:,} from its training alone, "
            f"and any others with the {new:,} new ones too."
        )
    elif not old:
        warn("The model reads labels, and this graph has none. Expect it to do worse than it scored.")
    elif not origin.is_unchanged:
        note(f"note: The model reads labels, and was given the {old:,} from its training.")


def _backtest(predictions: Predictions, origin: Origin, score: Score) -> str | None:
    new = Labeled.where(origin.has_new_label, origin.graph.y, predictions.rare_class)
    if not len(new.nodes):
        return None
    nodes = f"on the {count(len(new.nodes), 'label')} that the training lacked"
    if score.needs_both_classes and len(np.unique(new.labels)) == 1:
        nodes += f". They are all of one class, so they have no {score.name}"
        score = ACCURACY
    value = score_answers(as_logits(predictions.mean), predictions.predicted, new, score.key)
    trained = origin.training.labels
    largest = np.full(len(origin.places), np.bincount(trained[trained >= 0]).argmax())
    baseline = score_answers(np.eye(predictions.mean.shape[1])[largest], largest, new, score.key)
    return f"{score.name} {100 * value:.2f} {nodes}\nalways answering the largest class gets {100 * baseline:.2f}"


def read_like_the_training(predictor: Predictor, reader: Reader | None, typed: Set[str], data: DataFolder) -> Graph:
    """Without a `reader`, read the training's own graph. `typed` names the reader's keys that the user has set now."""
    saved = predictor.description
    reader = reader or DatasetConfig.parse(saved.dataset).reader
    preparation = saved.preparation
    if isinstance(reader, Pyg):
        return apply(preparation, reader.parts(data), Settings(directed=saved.directed, as_of=reader.as_of))
    if isinstance(reader, Files):
        chosen = _chosen_keys(reader, typed)
        columns = {role: name for role, name in preparation.columns.items() if role not in chosen}
        settings = _with_the_trainings_keys(reader, saved, chosen)
        raw = read_files(settings, [*columns.values(), *(rule.column for rule in preparation.rules)])
        graph = apply(replace(preparation, columns=columns), raw, settings)
        assert graph.names is not None
        has_named_ends = ENDS & typed or preparation.columns.keys() >= ENDS
        if reader.edges and graph.directed and not has_named_ends:
            _refuse_reversed_edges(reader.edges, graph.names.ids, graph.edge_index, predictor.training)
        return replace(graph, names=replace(graph.names, preparation=preparation))
    graph = reader.read(data)[0]
    if graph.x.shape[1] != preparation.width or graph.num_classes > len(preparation.classes):
        raise UserError(
            f"{saved.title} takes {preparation.width:,} features and {len(preparation.classes)} classes, "
            f"and this graph has {graph.x.shape[1]:,} and {graph.num_classes:,}. Give it one like its own."
        )
    numbers = np.arange(graph.num_nodes)
    return replace(graph, names=Names(numbers.astype(str).astype(object), numbers, [], preparation))


def _refuse_reversed_edges(path: Path, ids: np.ndarray, edge_index: np.ndarray, training: TrainingGraph) -> None:
    nodes, earlier = len(training.ids), places_of(ids.tolist(), training.ids)
    now = earlier[edge_index]
    now = _one_way(now[:, (now >= 0).all(axis=0)], nodes)
    then = _one_way(training.edge_index[:, np.isin(training.edge_index, earlier).all(axis=0)], nodes)
    same, turned = (np.isin(codes(way, nodes), codes(then, nodes)).sum() for way in (now, now[::-1]))
    if turned > 3 * same and 10 * turned > min(now.shape[1], then.shape[1]):  # more than chance gives
        raise UserError(
            f"{turned:,} edges of {path} run against their direction in the training, and {same:,} with it, "
            "so its columns may have changed places. Name its ends with dataset.source and dataset.target."
        )


def _one_way(edges: np.ndarray, num_nodes: int) -> np.ndarray:
    return edges[:, ~np.isin(codes(edges[::-1], num_nodes), codes(edges, num_nodes))]


def _chosen_keys(reader: Files, typed: Set[str]) -> set[str]:
    """A key is chosen if it is typed or a config file sets it. To choose one end of the edges is to choose both."""
    chosen = {key.name for key in fields(reader) if key.name in typed or getattr(reader, key.name) != key.default}
    return chosen | ENDS if chosen & ENDS else chosen


def _with_the_trainings_keys(reader: Files, saved: SavedModel, chosen: set[str]) -> Files:
    if "directed" not in chosen:
        reader = replace(reader, directed=saved.directed)
    earlier = DatasetConfig.parse(saved.dataset).reader
    if not isinstance(earlier, Files):
        return reader
    reader = replace(reader, code_pages=code_pages(saved.dataset))
    keys = {"label", "unlabeled"}
    if (reader.path is None) == (earlier.path is None):
        keys = {key.name for key in fields(reader)} - OF_THE_TRAINING_ONLY - {"directed"}
    if path := reader.path:
        has_no_columns = isinstance(path, Held) or path.is_dir() or path.suffix == ".npz"
        if has_no_columns or (path.suffix == ".mat" and earlier.path is None):
            keys -= {"label", "id"}
    return replace(reader, **{key: getattr(earlier, key) for key in keys - chosen})
