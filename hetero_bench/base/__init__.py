"""What every other package stands on: errors, bounds, atomic files, signals, memory and worker processes."""
