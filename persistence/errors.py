"""Faults that a person can mend. Their text is one line that names the cure."""


class ConfigError(Exception):
    pass


class StorageError(Exception):
    pass


class NeverStarted(StorageError):
    """A session whose database was never set up, as happens on a full disk."""
