"""Saving a running stack, and going on from what was saved."""
