"""Writes the pinned files. `python -m tests.release.d734159.pin FOLDER`, with the release to pin first on the path."""

import shutil
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path

from tests.release.d734159 import commands

PROGRAM = sys.executable, "-m", "hetero_bench"


def stop(words, folder, when, how):
    process = subprocess.Popen([*PROGRAM, *words], cwd=folder)
    while not when(folder / "outputs"):
        time.sleep(0.01)
    time.sleep(0.2)
    process.send_signal(how)
    process.wait()


def two_trials_are_complete(output):
    return sum(path.read_text().count("val_by_split") for path in output.glob("studies/mlp*/*/journal.log")) >= 2


def anonymous(member):
    member.uname = member.gname = ""
    return member


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    shutil.copytree(commands.HERE / "conf", folder / "conf")
    for words in (commands.PLAIN, commands.FINISHED_SWEEP, commands.CUSTOM_SWEEP, commands.STUDY):
        subprocess.run([*PROGRAM, *words], cwd=folder, check=True)
    stop(commands.HALF_SWEEP, folder, two_trials_are_complete, signal.SIGKILL)
    stop(commands.HALF_PLAIN, folder, lambda output: any(output.glob("half/stacks/*/split*")), signal.SIGTERM)
    with tarfile.open(commands.ARCHIVE, "w:gz") as archive:
        archive.add(folder / "outputs", "outputs", filter=anonymous)
