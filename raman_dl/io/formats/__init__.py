"""One reader for each instrument format."""
