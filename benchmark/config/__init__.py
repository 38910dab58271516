"""From overrides, YAML files and a user's own code to settings and plugins."""
