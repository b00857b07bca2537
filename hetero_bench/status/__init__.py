"""This package tells how the work in an output folder stands. Nothing here changes a file."""
