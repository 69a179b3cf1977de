"""Records which line of a user's function leads to which symbols of the compiled code."""

import linecache
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from numba.core.lowering import Lower

_SYMBOL = re.compile(r'@(?:"([^"]+)"|([-\w.$]+))')
_DEFINITION = re.compile(r"^define .*?^}", re.MULTILINE | re.DOTALL)


class Statement(NamedTuple):
    """A statement of Numba's intermediate form, and the LLVM instructions that it became."""

    node: Any
    instructions: list[Any]

    @property
    def symbols(self) -> set[str]:
        """The functions and globals that it names."""
        return set(_symbols_in(" ".join(map(str, self.instructions))))

    @property
    def text(self) -> str:
        """Its line of source, if that can be read."""
        return linecache.getline(self.node.loc.filename, self.node.loc.line).strip()


@dataclass(frozen=True, eq=False)
class Listing:
    """A user's function, as it was lowered for one set of types."""

    name: str
    symbol: str
    types: Mapping[str, Any]
    """The type of each of its variables."""
    statements: list[Statement]


class ListingLower(Lower):
    """A lowering that attaches the function's `Listing` to its library."""

    def pre_lower(self) -> None:
        super().pre_lower()
        described = self.fndesc
        name = self.func_ir.func_id.func_name
        self.library.listing = Listing(name, described.llvm_func_name, described.typemap, [])

    def lower_inst(self, node: Any) -> None:
        blocks, first = self.function.blocks, self.builder.block
        known_blocks, known = len(blocks), len(first.instructions)
        super().lower_inst(node)
        added = [each for block in blocks[known_blocks:] for each in block.instructions]
        self.library.listing.statements.append(Statement(node, first.instructions[known:] + added))


def leading_to(module: Any, symbols: list[str], not_through: Collection[str] = ()) -> set[str]:
    """Return these symbols, and the functions of an LLVM module that reach one of them."""
    callers: dict[str, set[str]] = {}
    for definition in _DEFINITION.findall(str(module)):
        function, *used = _symbols_in(definition)
        for symbol in used:
            callers.setdefault(symbol, set()).add(function)
    found, pending = set(symbols), list(symbols)
    while pending:
        new = callers.get(pending.pop(), set()) - found - set(not_through)
        found |= new
        pending += new
    return found


def _symbols_in(text: str) -> list[str]:
    return [quoted or bare for quoted, bare in _SYMBOL.findall(text)]
