"""Find out whether a GNN will help on a graph, by an audit, its metrics against chance, and some training."""
