"""Converts, writes and compares the numbers of a report: an exact int or Decimal, or a float."""

from decimal import Decimal
from fractions import Fraction

from secateur.model.problem import MAX_DECIMALS
from secateur.model.scale import RELATIVE, Nearest

Figure = int | Decimal | float
_KEPT_DIGITS = 9  # a spreadsheet saves at least so many, unless it is told to show fewer


def in_units(amount: int | float, decimals: int) -> Figure:
    """Divide an integer amount exactly by ``10**decimals``. A float is returned as it is."""
    if not decimals or isinstance(amount, float):
        return amount
    return Decimal(f"{amount}e-{decimals}")


def of_fraction(fraction: Fraction | int) -> Figure:
    """Convert a fraction to an exact figure if its decimals end, and otherwise to a float."""
    if isinstance(fraction, int):
        return fraction
    for decimals in range(MAX_DECIMALS + 1):
        if 10**decimals % fraction.denominator == 0:
            return in_units(fraction.numerator * 10**decimals // fraction.denominator, decimals)
    return float(fraction)


def written(figure: Figure) -> str:
    """Write a figure with every digit that means anything, and an exact one without exponent."""
    figure = figure.exact if isinstance(figure, Nearest) else figure
    if isinstance(figure, Decimal):
        digits = format(figure, "f")
        return digits.rstrip("0").removesuffix(".") if "." in digits else digits
    return format(figure, ".15g") if isinstance(figure, float) else str(figure)


def agrees(stated: Figure, true: Figure) -> bool:
    """Whether two figures are equal, but for what floats and spreadsheets do to long numbers."""
    if stated == true:
        return True
    stated = Decimal(repr(stated)) if isinstance(stated, float) else stated
    if isinstance(stated, Decimal) and not (stated.is_finite() and abs(stated.adjusted()) < 400):
        return False
    error = abs(Fraction(stated) - Fraction(true))
    if isinstance(true, float) and error <= RELATIVE * abs(true):
        return True
    if isinstance(stated, int):
        return False
    _, digits, exponent = stated.as_tuple()
    is_long = max(len(digits), -int(exponent)) >= _KEPT_DIGITS
    is_rounded = is_long and 2 * error <= Fraction(10) ** int(exponent)
    return is_rounded or stated == Decimal(repr(float(true)))


def is_rounding(stated: Figure, true: Figure, decimals: int) -> bool:
    """Whether `stated` is the true figure rounded to so many decimals, and to at least one."""
    return decimals > 0 and 2 * abs(Fraction(stated) - Fraction(true)) * 10**decimals <= 1 + 1e-9
