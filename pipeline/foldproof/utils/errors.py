"""Failures that reach the user as a message and an exit status, without a traceback."""


class FoldproofError(Exception):
    exit_status = 2


class InputError(FoldproofError):
    """A file, parameter or argument cannot be used as it is."""


class CheckError(FoldproofError):
    """A leak, or a file that is not what its hash says."""

    exit_status = 1


class UnreadableError(Exception):
    """A sample's file is of no use. The text goes into manifests, so it never quotes a library."""
