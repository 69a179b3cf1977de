"""The interface that defines a problem. Built-in problems use it just as users' problems do."""

from secateur.model import bitset as bitset
