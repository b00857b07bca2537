"""With `split=time`, a node is born at its first edge, and a model learns from the graph as it stood at a cut-off."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import Graph
from hetero_bench.data.own.cells.times import in_words
from hetero_bench.data.own.layout.joining import Tables
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.preparing import Past, apply, fit
from hetero_bench.data.own.settings import Settings
from hetero_bench.data.splits import Earlier, Splits, SplitSettings

FEWEST_ROWS = 0.25  # by the cut-off. With fewer, the models would learn from a graph unlike the one that tests them


def split_in_time(raw: Tables | Parts, settings: Settings, graph: Graph, shares: SplitSettings) -> tuple[Graph, Splits]:
    """`graph` is what `fit` made of `raw`. It comes back with the preparation that was learned at the cut-off."""
    names = graph.names
    if names is None or names.births is None:
        raise UserError("split=time needs edges with times.", "Name their column with dataset.time.", "dataset.time")
    births, has_dates = names.births, names.preparation.edges.has_dates
    of_labelled = np.sort(births[(graph.y >= 0) & ~np.isnan(births)])
    if not len(of_labelled):
        raise UserError("No labelled node has an edge with a time.", "Label such nodes, or use random splits.")
    ranks = [max(1, round(share * len(of_labelled))) - 1 for share in (shares.train, shares.train + shares.val)]
    last_trained, cut_off = of_labelled[ranks].tolist()
    if not last_trained < cut_off < of_labelled[-1]:
        raise UserError(
            f"Too many labelled nodes got their first edge at {in_words(cut_off, has_dates)} to be divided by time.",
            "Change split.train and split.val, or use random splits.",
        )

    # A class that is new after the cut-off cannot be learned, and its nodes count as mistakes.
    seen = [names.classes[label] for label in np.unique(graph.y[(graph.y >= 0) & (births <= cut_off)])]
    if len(seen) < 2:
        cause = f"Up to {in_words(cut_off, has_dates)}, all labelled nodes are {seen[0]}."
        raise UserError(cause, "Use random splits.")
    settings = replace(settings, bipartite=bool(settings.bipartite))  # which the whole graph has settled
    earlier, _ = fit(raw, settings, Past(cut_off, seen))
    assert earlier.names is not None
    assert earlier.rows is not None
    assert graph.rows is not None
    if (share := earlier.rows.shape[1] / graph.rows.shape[1]) < FEWEST_ROWS:
        raise UserError(
            f"Most labelled nodes had appeared by {in_words(cut_off, has_dates)}, within the first {share:.1%} of the "
            "edges' rows, which are too few to learn from.",
            "Use random splits.",
            "split",
        )
    preparation = replace(earlier.names.preparation, classes=seen + [c for c in names.classes if c not in seen])
    whole = apply(preparation, raw, replace(settings, directed=earlier.directed))
    whole = replace(whole, names=replace(names, preparation=preparation, direction_is_guessed=False))
    places = pd.Index(names.ids).get_indexer(earlier.names.ids)
    earlier = replace(earlier, names=replace(earlier.names, moment=names.moment))  # which its labels belong to

    parts = births <= last_trained, (births > last_trained) & (births <= cut_off), births > cut_off
    splits = Splits.from_masks("time", *((part & (whole.y >= 0))[None] for part in parts))
    dates = in_words(cut_off, has_dates), in_words(of_labelled[-1], has_dates)
    return whole, replace(splits, earlier=Earlier(earlier, places, dates))
