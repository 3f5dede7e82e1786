"""The error for a change that the form of the user's data cannot express."""

from foldproof.utils.errors import InputError


class CannotMoveError(InputError):
    """Samples cannot change their part in this form of data, though they can be dropped."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The split cannot be redrawn: {cause}. Use --strategy drop-train or drop-test, which "
            "move nothing."
        )
