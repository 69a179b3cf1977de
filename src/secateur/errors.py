"""The errors that secateur raises on purpose."""


class InputError(ValueError):
    """An instance or an argument that cannot be used. The message gives the cause."""


class VerificationError(RuntimeError):
    """A problem's functions contradict each other, so no result of the search can be trusted."""
