"""How MLflow loads a run's `model/` folder: `mlflow.pyfunc.load_model` calls `_load_pyfunc`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hetero_bench.api import predict
from hetero_bench.base.errors import UserError
from hetero_bench.data.own.settings import PATH_KEYS


@dataclass(frozen=True)
class MlflowModel:
    folder: Path

    def predict(self, model_input: Any, params: object = None) -> pd.DataFrame:
        """It takes what `hetero_bench.predict` does. But a server's clients must not name the server's files."""
        for key in PATH_KEYS:
            value = model_input.get(key) if isinstance(model_input, dict) else None
            if isinstance(value, np.ndarray) and isinstance(value.tolist(), str):  # as a server hands on a JSON text
                raise UserError(f"A served model opens no files. Send the table itself as '{key}'.")
        return predict(self.folder, model_input)


def _load_pyfunc(description: str) -> MlflowModel:
    return MlflowModel(Path(description).parent)
