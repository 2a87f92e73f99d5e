"""Faults that a person can mend. Their text is one line that names the cure."""


class ConfigError(Exception):
    pass


class StorageError(Exception):
    pass
