"""What a `Report` needs to draw a solution in the style of the other plots."""

from secateur.common.wording import width
from secateur.results.drawing.canvas import BLUE, GREY, ORANGE, PALE, amount, label, tick
from secateur.results.drawing.parts import LETTER, MOST_ROWS, ROW, WIDTH, Drawing, beside, name_rows

__all__ = [
    "BLUE",
    "GREY",
    "LETTER",
    "MOST_ROWS",
    "ORANGE",
    "PALE",
    "ROW",
    "WIDTH",
    "Drawing",
    "amount",
    "beside",
    "label",
    "name_rows",
    "tick",
    "width",
]
