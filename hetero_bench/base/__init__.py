"""Every other package stands on these errors, bounds, atomic files, signals and worker processes."""
