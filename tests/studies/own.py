"""A study as a user writes one."""

from tests.running import TINY

STUDY = """
name: mine
common: {train.epochs: 5, train.stack: 1}
cells:
  - {model: [mlp, gcn], dataset.homophily: [0.1, 0.9]}
claims:
  - {says: GCN is perfect., best_of: [gcn], at_least: 100}
  - {says: GCN does something., best_of: [gcn], at_least: 1}
  - {says: GAT wins., best_of: [gat], beats: [mlp]}
"""


def write_study(cli, text=STUDY):
    (cli.cwd / "own/study").mkdir(parents=True, exist_ok=True)
    (cli.cwd / "own/study/mine.yaml").write_text(text)
    return "study", "--config-dir", str(cli.cwd / "own"), "study=mine", *TINY[:2]
