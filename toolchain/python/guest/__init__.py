"""These run in the project's interpreter, which may be old and has none of air."""
