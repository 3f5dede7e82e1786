"""The errors that reach the user as a message and an exit status, without a traceback."""


class FoldproofError(Exception):
    """The base of every error whose message is written for the user."""

    exit_status = 2


class InputError(FoldproofError):
    """A file, parameter or argument cannot be used as it is."""


class UndecidedError(InputError):
    """Something that could hide a leak was not understood."""


class CheckError(FoldproofError):
    """A check failed: a split leaks, or a file does not match its hash."""

    exit_status = 1


class UnreadableError(Exception):
    """A sample's file cannot be read.

    The message goes into manifests, so it never quotes a library, whose wording may change.
    """
