"""Hyperparameter search. Only this package knows Optuna."""
