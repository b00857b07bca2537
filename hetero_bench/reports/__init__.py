"""From results to statistics and tables."""
