"""From YAML and overrides to checked, frozen settings."""
