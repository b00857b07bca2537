"""A job, from its `Config` to its `Result`."""
