"""Read a column's text as numbers, dates and times."""
