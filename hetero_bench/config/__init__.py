"""This package turns YAML and overrides into checked, frozen settings."""
