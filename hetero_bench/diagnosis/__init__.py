"""Will a GNN help on this graph? An audit, the metrics against chance, some training, and a verdict."""
