"""The one training loop, and how replicates are stacked and spread over processes."""
