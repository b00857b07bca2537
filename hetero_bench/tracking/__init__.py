"""Mirroring results in MLflow. Only this package knows it."""
