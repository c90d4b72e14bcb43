"""Sample sizes."""
Planned = object
