"""How MLflow loads a run's `model/` folder: `mlflow.pyfunc.load_model` calls `_load_pyfunc`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hetero_bench.api import predict

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class MlflowModel:
    folder: Path

    def predict(self, model_input: Any, params: object = None) -> "pd.DataFrame":
        """It takes what `hetero_bench.predict` does."""
        return predict(self.folder, model_input)


def _load_pyfunc(description: str) -> MlflowModel:
    return MlflowModel(Path(description).parent)
