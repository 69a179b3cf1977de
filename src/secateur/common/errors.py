"""The errors that secateur raises on purpose."""

NOT_AN_INTEGER = "cost is annotated with -> int, but can return a float"
RAISED = "a function of the problem raised an exception; check(problem) may show where"


class InputError(ValueError):
    """Raised for an instance or an argument that cannot be used. The message gives the cause."""


class VerificationError(RuntimeError):
    """Raised when a problem's functions fail or disagree, so that no result can be trusted."""


class CompileError(InputError):
    """Raised when a function of the problem cannot be compiled for a device."""


class LastBitError(CompileError):
    """A GPU's maths library could round differently from the CPU's, so a GPU may not prove this."""


class GpuError(RuntimeError):
    """Raised when no GPU can be used, or the driver refuses a call."""


class BreakdownError(RuntimeError):
    """Raised when the machines of a search have failed, through no fault of the problem."""
