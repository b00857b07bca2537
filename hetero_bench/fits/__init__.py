"""The three ways to fit a job: a plain run, a sweep and `model=auto`."""
