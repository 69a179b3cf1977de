"""What a `Report` needs to work out a table and to read one back."""

from secateur.common.wording import Label
from secateur.results.claims import Claim, complete, distinct
from secateur.results.figures import in_units, of_fraction, written
from secateur.results.report import ProblemView, Table
from secateur.results.rows import RowReader

# fmt: off
__all__ = [
    "Claim", "Label", "ProblemView", "RowReader", "Table", "complete", "distinct", "in_units",
    "of_fraction", "written",
]
