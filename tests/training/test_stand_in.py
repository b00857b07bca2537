import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_engine_on_the_stand_in(stand_in):
    cases = [*stand_in, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/training/on_stand_in.py"]
    ran = subprocess.run(cases, cwd=ROOT, env=os.environ | {"MOCK_TRUE": "1"}, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
