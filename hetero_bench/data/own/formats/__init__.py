"""Each format has a module. Libraries parse, and these turn what they give into tables or a graph's parts."""
