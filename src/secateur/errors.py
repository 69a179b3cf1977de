"""The errors that secateur raises on purpose."""


class InputError(ValueError):
    """An instance, an argument or a request that cannot be honoured. The message gives the cause."""


class VerificationError(RuntimeError):
    """A problem's functions contradict each other, so no result of the search can be trusted."""
