"""Turning columns into a matrix of features."""
