from collections.abc import Iterable

from hetero_bench.base.terminal import count
from hetero_bench.config import recipes
from hetero_bench.config.protocol import changes_data, has_papers_splits, published_for
from hetero_bench.config.recipes import Published
from hetero_bench.records.result import Result
from hetero_bench.training.settings import TrainSettings


def shortfalls(result: Result) -> list[str]:
    """Say how the run was shortened, which tables mark with †."""
    causes = cuts(result)
    if lost := sum(row.state != "complete" or row.test is None for row in result.replicates):
        causes.append(f"{count(lost, 'replicate')} diverged or cut off")
    return causes


def cuts(result: Result) -> list[str]:
    """Return the shortfalls that were asked for."""
    causes = []
    if len(result.split.indices) < result.split.available:
        causes.append(f"{len(result.split.indices)} of {result.split.available} splits")
    epochs = result.settings["train.epochs"]
    usual = (recipes.settings(*_recipe_key(result)) | result.authors_settings).get("train.epochs", TrainSettings.epochs)
    if result.sweep or result.winner_of:  # sweep=model allows fewer epochs than a few recipes do
        usual = min(usual, recipes.stopping_rule("model")["train.epochs"])
    if epochs < usual and "train.epochs" not in searched_keys(result):
        causes.append(f"at most {count(epochs, 'epoch')}")
    if result.members and (budget := result.settings["model.budget"]) in ("smoke", "quick"):
        causes.append(f"the portfolio of budget={budget}")
    return causes


def searched_keys(result: Result) -> set[str]:
    if result.sweep:
        return set(result.sweep.keys)
    return set(result.tuned.best or ()) if result.tuned else set()


def keeps_protocol(result: Result, exempt: Iterable[str] = ()) -> bool:
    """Say whether it ran in full on the paper's data, and left its recipe only by tuning or in the `exempt` keys."""
    tuned = {key for key in searched_keys(result) if not changes_data(key)}
    is_unchanged = set(result.recipe.changed) <= {*tuned, *exempt}
    return is_unchanged and has_papers_splits(result.config) and not shortfalls(result)


def published_beside(result: Result) -> Published | None:
    if not keeps_protocol(result):
        return None
    return result.published or published_for(result.config, result.split.name)


def has_fallback_recipe(result: Result) -> bool:
    return recipes.is_fallback(*_recipe_key(result))


def has_recipe_from_test(result: Result) -> bool:
    return recipes.is_chosen_on_test(*_recipe_key(result))


def _recipe_key(result: Result) -> tuple[str, str, str]:
    return result.recipe.name, result.settings["model.id"], recipes.dataset_id(result.config["dataset"])
