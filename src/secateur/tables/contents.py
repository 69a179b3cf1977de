"""Tells from its cells what a column holds: dates, times of day, amounts or ticks."""

import re

from secateur.tables import numbers, words
from secateur.tables.calendar import SERIALS
from secateur.tables.grid import Column
from secateur.tables.words import Words, set_of

_CALENDAR = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?.*|\d\d?([./-])\d\d?\1\d{2,4}(?: .*)?|\d\d?/\d\d?"
    r"|(?:\d\d?[. -]+)?(?:jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
    r"(?:[., -]+\d{1,4}){0,2}(?<=\d)|\d\d?[. -]+[a-z]{3}"
    r"|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?(?: \d.*)?",
    re.IGNORECASE,
)
_DAYS = set_of(
    "today tomorrow montag dienstag mittwoch donnerstag freitag samstag sonntag heute lundi mardi "
    "mercredi jeudi vendredi samedi dimanche demain lunes martes miercoles jueves viernes sabado "
    "domingo hoy"
)
_PARTS_OF_DAYS = set_of(
    "morning noon afternoon evening am pm morgen morgens vormittag vormittags mittags nachmittag "
    "nachmittags abends matin midi apres soir manana mediodia tarde noche"
)
_HOURS = re.compile(
    r"\d\d?(?::\d\d| ?[ap]m\b| ?h ?\d\d|(?:\.\d\d)?(?: ?- ?[\d.]+)? ?uhr\b).*", re.IGNORECASE
)
_AMOUNT = re.compile(r"\d[\d.,]* ?(?:[^\W\d]{2,8}|[glmth])[23]?\.?")
_YES = set_of("yes y true x ja j wahr oui vrai si verdadero")
_NO = set_of("no n false nein falsch non faux falso")


def holds_dates(column: Column) -> bool:
    """Whether most cells are dates or weekdays, written as text."""
    return column.mostly_matches(_CALENDAR) or _mostly_says(column, _DAYS, _PARTS_OF_DAYS)


def holds_hours(column: Column) -> bool:
    """Whether most cells are times of day, such as `8:30` or `9am to noon`."""
    return column.mostly_matches(_HOURS) or _mostly_says(column, _PARTS_OF_DAYS)


def holds_amounts(column: Column) -> bool:
    """Whether most cells are numbers with a unit, such as `2 l` or `12 kg`."""
    return column.mostly_matches(_AMOUNT)


def holds_ticks(column: Column) -> bool:
    """Whether some cells say yes, and the others say no or are empty."""
    said = {" ".join(words.words_of(cell)) for cell in {*column.cells}} - {""}
    return said <= _YES | _NO and not said <= _NO


def holds_serial_dates(column: Column) -> bool:
    """Whether the cells could be dates, stored as a spreadsheet's count of days."""
    days = [numbers.whole(cell) or 0 for cell in column.cells[:200] if cell != ""]
    return bool(days) and SERIALS[0] < min(days) <= max(days) < SERIALS[1]


def _mostly_says(column: Column, known: Words, spare: Words = frozenset()) -> bool:
    return column.mostly(lambda s: words.mentions(s, known) and words.says(s, known | spare))
