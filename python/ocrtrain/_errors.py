"""The exceptions of the package."""


class Error(Exception):
    """A job has failed. The message is the command's: it names the file or flag, the cause and the remedy."""

    __module__ = "ocrtrain"


class UsageError(Error, ValueError):
    """A setting is out of range, or contradicts another."""

    __module__ = "ocrtrain"
