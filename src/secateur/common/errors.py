"""The errors that secateur raises on purpose."""

NOT_AN_INTEGER = "cost is annotated with -> int, but can return a float"
RAISED = "a function of the problem raised an exception; check(problem) may show where"


class InputError(ValueError):
    """An instance or an argument that cannot be used. The message gives the cause."""


class VerificationError(RuntimeError):
    """A problem's functions fail or contradict each other, so no result can be trusted."""


class CompileError(InputError):
    """A function of the problem cannot be compiled for a device."""


class LastBitError(CompileError):
    """A GPU's maths library could round the problem into another one, so it may not prove it."""


class GpuError(RuntimeError):
    """No GPU can be used, or the driver refused a call."""


class BreakdownError(RuntimeError):
    """The machines of a search have failed, through no fault of the problem."""
