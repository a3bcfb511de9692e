"""One reader for each mesh format, which raises `ValueError` for what it would misread."""
