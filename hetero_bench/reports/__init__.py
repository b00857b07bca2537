"""This package turns results into statistics and tables."""
