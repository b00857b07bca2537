"""One module for each format. Libraries parse; these turn what they give into tables, or into a graph's parts."""
