from collections.abc import Mapping

from hetero_bench.config import builtin


def display_name(label: str, chosen: Mapping[str, str] | None = None) -> str:
    """Return the `chosen` name, or else the paper's. A variant keeps what sets it apart, as in `GCN (layers=4)`."""
    names = {**builtin.read("tables/names"), **(chosen or {})}
    if label in names:
        return names[label]
    subject, bracket, settings = label.partition(" (")
    if bracket:
        return f"{display_name(subject, chosen)} ({settings}"
    model, _, variant = label.partition("-")
    return f"{names[model]} ({variant})" if model in names else label
