"""What the back end for GPUs needs to know of a vendor. `nvptx` and `amdgpu` each supply it."""

from typing import Any, Protocol

from llvmlite import ir

from secateur.targets.compiler.emitter import Processor
from secateur.targets.compiler.forms import Style
from secateur.targets.compiler.intrinsics import I32, I64

SHARED_SPACE, CONSTANT_SPACE = 3, 4  # LLVM's address spaces, for both


class Vendor(Protocol):
    """One architecture of GPU. Methods that take a builder emit instructions."""

    processor: Processor
    family: str
    """A name for the architectures that get the same instructions, and so are lowered once."""
    warp: int
    lanes: Style
    intrinsics: tuple[str, ...]
    """The prefixes of the intrinsics that it has, beyond those of every GPU."""
    maths_prefix: str

    def adopt(self, module: Any) -> Any:
        """Retarget a module to this GPU. Records are laid out alike here and on the host."""

    def kernel_header(self, name: str, parameters: list[tuple[str, str]], is_large: bool) -> str:
        """Open a kernel with parameters of these types and names, for a large or a usual block."""

    def prepared(self, module: Any) -> Any:
        """Return a whole kernel's module in the form that LLVM's optimiser needs."""

    def loadable(self, code: bytes) -> bytes:
        """Turn what LLVM has emitted into what the driver loads."""

    def maths_library(self) -> Any:
        """Parse the maths library into a new module."""

    def maths_symbol(self, name: str, is_single: bool) -> str:
        """Return that library's name for a function of C."""

    def position(self, builder: Any, name: str) -> Any:
        """Read the `thread` in its block, the `block`, the `block_size` or the `block_count`."""

    def is_warp_split(self, builder: Any) -> Any | None:
        """Test whether some threads of the warp are not here. Give None if they are awaited."""

    def meet_warp(self, builder: Any) -> None:
        """Wait for the warp. Each thread then sees what the others have written."""

    def meet_block(self, builder: Any) -> None:
        """Do the same for the block."""

    def count_in_block(self, builder: Any, flag: Any) -> Any:
        """Wait for the block, and count the threads that have not ended and whose flag is set."""

    def exchange(self, builder: Any, word: Any, distance: int) -> Any:
        """Fetch the word of the thread whose number in the warp differs in this bit."""

    def least_in_warp(self, builder: Any, number: Any) -> Any | None:
        """Reduce the warp's int64s to the least. Give None if `exchange` is the best way."""

    def load_fresh(self, builder: Any, pointer: Any) -> Any:
        """Load an int64 that other threads write."""

    def load_published(self, builder: Any, pointer: Any) -> Any:
        """Do the same, so that later fresh loads see what was written before `publish`."""

    def publish(self, builder: Any, pointer: Any, expected: Any, value: Any) -> Any:
        """Compare and swap an int64 after all earlier writes, and return what it held."""

    def rough_log_over(self, builder: Any, number: Any, divisor: Any) -> Any:
        """Compute `log2(number) / divisor` of float32s, to about six digits."""

    def hide(self, builder: Any, word: Any) -> Any:
        """Return the same word in a form of which the optimiser knows nothing."""


def halves(builder: Any, number: Any) -> tuple[Any, Any]:
    """Return the lower and the upper word of an int64."""
    return builder.trunc(number, I32), builder.trunc(builder.lshr(number, I64(32)), I32)


def joined(builder: Any, lower: Any, upper: Any) -> Any:
    return builder.or_(builder.shl(builder.zext(upper, I64), I64(32)), builder.zext(lower, I64))


def assembly(builder: Any, text: str, constraints: str, *words: Any) -> Any:
    """Emit one pure instruction on 32-bit registers; `$0` is the result."""
    signature = ir.FunctionType(I32, [I32] * len(words))
    instruction = builder.asm(signature, text, constraints, words, side_effect=False)
    # Stores are not merged across what might not return. llvmlite does not list that attribute.
    set.update(instruction.attributes, ("readnone", "nounwind", "willreturn"))
    return instruction
