"""The user's own graphs. Nothing is unpickled, and whatever is left out or filled in is noted."""
