"""Add reference runs, check them, or write docs/reproduced from them."""

import argparse
import sys
from pathlib import Path

from hetero_bench.base.errors import Failure
from reproduce.adding import add
from reproduce.checking import check
from reproduce.page import take_run_of, write_page


def main(arguments: list[str]) -> bool:
    parser = argparse.ArgumentParser("python -m reproduce", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    adding = commands.add_parser("add", help="run any studies, add their cells to the package, and write the page")
    adding.add_argument("studies", nargs="*", help="with a budget, as in direction:quick, only its page is taken")
    adding.add_argument("--models", nargs="*", default=[], help="run only these")
    adding.add_argument("--graphs", nargs="*", default=[], help="run only these")
    adding.add_argument("--keys", nargs="*", default=[], help="for the study, such as sweep.workers=1")
    adding.add_argument("--output", type=Path, default=Path("outputs/reproduced"), help="its finished cells are kept")
    adding.add_argument("--renew", action="store_true", help="also train the cells that ship already")
    checking = commands.add_parser("check", help="train reference runs again, and compare")
    checking.add_argument("patterns", nargs="+", help="a model and a graph, such as gcn_texas or '*_cora'")
    given = parser.parse_args(arguments)

    if given.command == "check":
        return check(given.patterns)
    succeeded, output = True, given.output.absolute()
    for study in given.studies:
        name, _, budget = study.partition(":")
        if budget:
            succeeded &= take_run_of(name, [f"budget={budget}", *given.keys], output)
        else:
            succeeded &= add(name, output, given.models, given.graphs, given.keys, given.renew)
    write_page()
    return succeeded


if __name__ == "__main__":
    try:
        sys.exit(0 if main(sys.argv[1:]) else 1)
    except Failure as error:
        sys.exit(f"error: {error}")
