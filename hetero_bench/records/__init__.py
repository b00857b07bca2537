"""This package reads and writes what a job leaves behind."""
