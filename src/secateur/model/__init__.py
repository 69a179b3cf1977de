"""What a problem is. Built-in problems are written against this package, just as users' are."""

from secateur.model import bitset as bitset
