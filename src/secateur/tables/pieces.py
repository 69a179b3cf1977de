"""Tells whether the numbers in a row of items are those of one piece, or of all that it counts."""

import re

from secateur.tables import words
from secateur.tables.grid import Column, Grid

STOCK = words.set_of(
    "stock inventory available avail hand bestand lagerbestand vorrat verfugbar disponible "
    "disponibles existencias"
)
PER_PIECE = re.compile(r"(?i)(/|\b(per|pro|par|por|je) ) ?(piece|pc|unit|item|st(ü|u|ue)ck)\b")
_OF_ONE = re.compile(r"\b(each|ea|apiece|unit|piece|unitaire|unitario|(einzel|stuck|stueck)\w*)\b")
_OF_ROW = re.compile(
    r"\b((order|line|lot|shipment|consignment|pallet|invoice|booking|parcel|job)s?|batch(es)?"
    r"|delivery|waybill|awb|po|commande|ligne|pedido|envio"
    r"|(auftrag|bestell|position|sendung|lieferung|palette|rechnung)\w*)\b"
)
_OF_SUM = re.compile(r"\b(all|tot|ttl|ext|extended|combined|overall|(gesamt|lager|bestand)\w*)\b")
_GOODS = (words.NAME | words.NUMBER) - {"ticket", "ref"} | words.set_of(
    "item items product products part parts article articles good goods material model type kind "
    "object description artikel produkt teil ware produit producto articulo articolo prodotto"
)
_PLAIN_VALUE = (words.PROFIT | words.WORTH) - {"revenue"} | words.UNITS | {"item", "selling", "in"}


def is_for_one(heading: str) -> bool:
    """Whether a heading is like `Unit weight`, `Value (each)` or `kg/pc`."""
    return bool(PER_PIECE.search(heading[:200])) or _has(heading, _OF_ONE)


def doubt(grid: Grid, count: Column, figures: list[Column]) -> str | None:
    """Say why the `figures`, of which the first is the value, may not be those of one piece."""
    if not (unsure := [column for column in figures if not is_for_one(column.heading)]):
        return None
    others = [column for column in grid.columns if column is not count and column not in figures]
    headings = [column.heading for column in others]
    headings += [each.name for each in grid.left_out if each.kind == "column"]
    is_stock = words.mentions(count.heading, STOCK)
    for column in unsure:
        is_value = column is figures[0]
        sort = words.PROFIT | words.WORTH if is_value else frozenset(words.words_of(column.heading))
        has_twin = any(is_for_one(each) and words.mentions(each, sort) for each in headings)
        is_vague = is_value and not (is_stock or words.says(column.heading, _PLAIN_VALUE))
        if has_twin or is_vague or _is_for_all(column.heading):
            return f"the column {column.name} may be for all pieces or for one"
    if not is_stock and (any(_has(each, _OF_ROW) for each in headings) or _lacks_goods(others)):
        return "a row may go whole, like an order, so its numbers may be for all pieces or for one"
    return None


def _is_for_all(heading: str) -> bool:
    """Whether a heading is like `Weight (total)`, `Line value` or `Stock value`."""
    is_total = not (words.TOTAL | STOCK).isdisjoint(words.words_of(heading, brackets=True))
    return is_total or _has(heading, _OF_SUM) or _has(heading, _OF_ROW)


def _lacks_goods(columns: list[Column]) -> bool:
    """Whether the rows are named only as something like customers, and not as goods."""
    names = [c.heading for c in columns if c.is_text or words.heads_names(c.heading)]
    names = [heading for heading in names if words.words_of(heading)]
    goods = (each for each in names if words.says(each, _GOODS))
    return bool(names) and not any(
        each == names[0] or not words.mentions(each, words.REMARK | {"type"}) for each in goods
    )


def _has(heading: str, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.search(" ".join(words.words_of(heading, brackets=True))))
