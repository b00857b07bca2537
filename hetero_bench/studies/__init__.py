"""A study runs a YAML file's cells through the ordinary commands, and makes a page of them."""
