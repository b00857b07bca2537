"""This package mirrors results in MLflow, and no other knows MLflow."""
