"""Turn columns into a matrix of features."""
