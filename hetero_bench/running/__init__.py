"""This package takes a job from its `Config` to its `Result`."""
