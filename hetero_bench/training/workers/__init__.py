"""Handing work to worker processes."""
