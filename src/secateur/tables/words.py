"""Splits headings into words, and lists the known ones, in lower case and without accents."""

import re
import unicodedata

Words = frozenset[str]


def set_of(words: str) -> Words:
    """Make a set of the words in a text."""
    return frozenset(words.split())


JOB = set_of(
    "job jobs order orders task tasks batch lot workorder auftrag auftrage tache commande trabajo "
    "pedido tarea tarefa lavoro commessa opdracht"
)
MACHINE = set_of("machine machines station stage workstation maschine maschinen maquina macchina")
NAME = set_of("name names label title bezeichnung nom nombre nome naam")
NUMBER = set_of("id ids no nr num number nummer numero index idx code key ref sku ticket serial")
PLACE = set_of("city place stop node site location customer point town ort stadt ville ciudad")
THING = PLACE | set_of(
    "item items product part article artikel produkt teil produit producto facility department "
    "from to von nach"
)
HEADING = JOB | MACHINE | NAME | NUMBER | THING
TWO_FACED = set_of("label title code key ref index ticket serial place stop point")
"""These head names or ids, but also end the names of goods and of stations."""
TOTAL = set_of(
    "total totals sum sums subtotal summe gesamt gesamtsumme insgesamt zwischensumme somme totale "
    "gesamtzeit totaal suma soma summa razem итого 合計 合计 \u03c3 ∑"
)
STATISTIC = set_of(
    "average avg mean median minimum maximum mittelwert durchschnitt moyenne promedio \u00f8"
)
QUANTITY = set_of(
    "quantity quantities qty qnty count copies pieces pcs amount units menge anzahl stuck stk "
    "stuckzahl losgrosse quantite qte cantidad unidades quantita aantal"
)
REMARK = set_of(
    "note notes remark remarks comment comments description bemerkung due deadline release date "
    "priority prio termin prioritat rank year week datum fecha"
)
LATITUDE = set_of("lat latitude latitud latitudine breite breitengrad")
LONGITUDE = set_of("lon lng long longitude longitud longitudine lange laenge langengrad")
DIMENSION = set_of("length width height depth thickness diameter lange laenge breite hohe dicke")
X = set_of("x xcoord xpos easting east")
Y = set_of("y ycoord ypos northing north")
Z = set_of("z zcoord zpos")
WEIGHT = set_of("weight weights wt mass gewicht masse poids peso")
SIZE = set_of("w size volume cost costs hours time duration bytes kg kosten")
PROFIT = set_of(
    "value values profit profits benefit utility wert gewinn nutzen valeur valor valore"
)
WORTH = set_of("v p price revenue gain worth score points preis")
CAPACITY = set_of("capacity budget kapazitat capacite capacidad")
FLOW = set_of("flow flows fluss flusse materialfluss flux flujo")
MISSING = frozenset({"-", "--", "?", "n/a", "na", "nan", "null", "none", "tbd", "\u2013", "\u2014"})
TIME_UNITS = {
    word: unit
    for unit, spellings in {
        "seconds": "s sec secs second seconds sek sekunden secondes segundos",
        "minutes": "min mins minute minutes minuten minutos",
        "hours": "h hr hrs hour hours std stunden heures horas",
        "days": "day days tage jours dias",
    }.items()
    for word in spellings.split()
}
UNITS = set_of("unit units einheit mm cm m km mi g kg t lb lbs deg degrees eur usd") | {*TIME_UNITS}
UNIT = set_of("unit units uom einheit zeiteinheit unite unidad")
MASS = set_of("kg kgs g t lb lbs oz")
_SPELLINGS = TIME_UNITS | {
    word: spellings.split()[0]
    for spellings in (
        "kg kgs kilo kilos kilogram kilograms kilogramm",
        "g gram grams gramm",
        "t ton tons tonne tonnes tonnen",
        "lb lbs pounds",
        "m metres meters meter",
        "eur euro euros €",
        "usd dollars $",
        "gbp £",
        *("mm", "cm", "km", "mi", "ft", "oz", "mg", "ml", "bytes", "kb", "mb", "gb", "tb"),
    )
    for word in spellings.split()
}
_NO_UNIT = set_of("in max maximum total net gross netto brutto each per item piece unit approx")
_LONGEST = 200  # characters of a heading that are looked at
_WORD = re.compile(r"[^\W\d_]+|\d+|∑")
_HUMP = re.compile("(?<=[a-z])(?=[A-Z])")


def folded(text: object) -> str:
    """Normalise the letter case, accents and spaces of a name, so that it can be compared."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def words_of(heading: object, *, brackets: bool = False) -> list[str]:
    """Split `Stop_Lat (deg)` or `stopLat` into stop and lat. `brackets` keeps deg too."""
    text = str(heading)[:_LONGEST]
    if not text.isascii():
        apart = unicodedata.normalize("NFKD", text)
        text = "".join(char for char in apart if not unicodedata.combining(char))
    if not brackets:
        text = text.partition("(")[0].partition("[")[0]
    return _WORD.findall(_HUMP.sub(" ", text).casefold())


def mentions(heading: object, words: Words) -> bool:
    """Whether a heading contains one of these words."""
    return not words.isdisjoint(words_of(heading))


def says(heading: object, words: Words) -> bool:
    """Whether a heading consists of these words alone."""
    own = words_of(heading)
    return bool(own) and words.issuperset(own)


def heads_names(heading: str) -> bool:
    """Whether a heading is like `Job`, `Order no.` or `#`, unlike `Job 1` or `Part washing`."""
    own = words_of(heading)
    if not own:
        return heading.startswith("#")
    return own[-1] in NAME | NUMBER or says(heading, HEADING)


def summary_word(name: object) -> str:
    """Reduce `Grand total`, `Average time` or `All jobs` to one word, and longer names to ""."""
    own = words_of(name)
    if own[:1] == ["all"] and HEADING.issuperset(own[1:]):
        return "total"
    if len(own) == 2 and own[0] in STATISTIC and own[1] in {"time", "duration", *TIME_UNITS}:
        return own[0]
    return own[-1] if own and own[:-1] in ([], ["grand"], ["sub"]) else ""


def heads_data(heading: object) -> bool:
    """Whether a heading is one of those by which a problem is recognised."""
    return says(heading, HEADING | LATITUDE | LONGITUDE | X | Y | WEIGHT | PROFIT)


def heads_quantities(heading: str) -> bool:
    """Whether a heading is like `Qty ordered`, `Lot size`, `Number of parts` or `Bestellmenge`."""
    own = words_of(heading)
    if not own or "per" in own or own[-1] in TIME_UNITS or own[-1] == "time":
        return False
    is_number_of = own[0] in ("no", "nr", "num", "number") and own[1:2] == ["of"]
    is_size = own[-1] == "size" and says(heading, JOB | {"size", "run"}) and len(own) > 1
    is_compound = own[-1].endswith(("menge", "anzahl"))
    return is_number_of or is_size or is_compound or own == ["ordered"] or bool(QUANTITY & {*own})


def heads_ratios(heading: str) -> bool:
    """Whether a heading is like `Value per kg` or `Value/weight`."""
    return "/" in heading or mentions(heading, set_of("ratio density per pro"))


def is_unit(unit: str) -> bool:
    """Whether what `unit_of` gave is a unit that we know, and not any word in brackets."""
    return unit in _SPELLINGS


def unit_of(heading: object) -> str:
    """Return a heading's unit in one spelling: what is in brackets, or a known last word."""
    name, *brackets = re.split(r"[(\[]", str(heading)[:_LONGEST], maxsplit=1)
    if brackets:
        parts = re.findall(r"\w+|[$€£]", folded(brackets[0]))
        return " ".join(_SPELLINGS.get(part, part) for part in parts if part not in _NO_UNIT)
    return "".join(_SPELLINGS.get(word, "") for word in words_of(name)[-1:])
