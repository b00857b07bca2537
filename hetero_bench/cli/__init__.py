"""The `hetero-bench` command is one Hydra application."""

import os
import sys
import warnings

from hetero_bench.config import builtin

INTERRUPTED = 130


def main() -> None:
    warnings.formatwarning = _as_a_line
    try:
        _dispatch(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:  # as in `hetero-bench list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)


def _as_a_line(message: Warning | str, *_: object, **__: object) -> str:
    from hetero_bench.base.terminal import printable

    return printable(f"warning: {message}\n")


def _dispatch(words: list[str]) -> None:
    """Help, the version and the list need no config, and starting Hydra with its plugins takes a second."""
    if words in (["--help"], ["-h"]):
        print(builtin.read("application")["hydra"]["help"]["template"])
    elif words == ["--version"]:
        from importlib.metadata import version

        print("hetero-bench", version("hetero-bench"))
    elif words == ["list"]:
        from hetero_bench.cli.commands import list as list_command

        list_command.run()
    else:
        from hetero_bench.cli import application

        application.run()
