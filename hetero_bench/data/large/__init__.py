"""Read the large benchmarks. A reader's fields are its `dataset.*` keys."""
