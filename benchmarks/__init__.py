"""Speed and memory measurements. Run one with `python -m benchmarks.<name>`; docs/speed.md has the methods."""
