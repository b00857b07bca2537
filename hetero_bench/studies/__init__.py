"""Studies: a YAML file's cells, run through the ordinary commands, and the page that is made of them."""
