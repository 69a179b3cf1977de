"""What a heading, and the cells below it, show of a column's role."""

import re
from collections import defaultdict
from collections.abc import Sequence

from secateur.tables import numbers, operations, words
from secateur.tables.grid import Column, text_of

UNCLEAR = "unclear"
"""The evidence points both ways, which is not the same as there being none."""


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _forms(verb: str) -> set[str]:
    stems = verb, verb.removesuffix("e"), verb + verb[-1]
    return {verb, *(stem + ending for stem in stems for ending in ("ing", "er"))}


_OPERATIONS = _set(operations.NOUNS).union(*map(_forms, operations.VERBS.split()))
_GERMAN_ENDS = (
    *(word for word in operations.NOUNS.split() if len(word) > 5 and word.endswith(("n", "g"))),
    *("montage", "kontrolle", "presse", "ofen", "schnitt"),
)
STATIONS = _set(operations.STATIONS)
_ROOMS = STATIONS | {"shop", "room", "bay", "bench", "department", "dept"}
_DURATION = _set("time times duration zeit dauer temps duree tiempo duracion") | {
    word for word, unit in words.TIME_UNITS.items() if unit != "days"
}
_FILLERS = _set("of in on at for and the de d du la le en et y del und per piece unit part i ii")

# Patterns for whole words of a heading, which are joined by single blanks.
_RELEASE = (
    r"releas\w*|ready|readiness|earliest|arriv\w*|availab\w*|avail|not before|start\w*|begin\w*|eta"
    r"|received|freigabe\w*|fruhest\w*|bereit\w*|verfugbar\w*|ankunft\w*|\w*eingang|disponib\w*"
    r"|debut|plus tot|llegada|inicio|liberacion|lanzamiento"
)
_DUE = (
    r"due\w*|deadline\w*|latest|\w+ (by|before|until)|promis\w*|needed|required|requested|target"
    r"|cut ?off time|deliver(y|ed)?|(ship\w*|dispatch|finish) (day|week)|sla|etd|edd|expir\w*"
    r"|\w*termin|fallig\w*|faellig\w*|\w*frist|spatest\w*|liefer(ung|tag|zeit|woche|datum)"
    r"|echeance|delai|livraison|plus tard|limite|entrega|plazo|vencimiento|must|auslieferung"
    r"|(ship\w*|dispatch) hour"
)
_SETUP = (
    r"set ?ups?|change ?overs?|(tool|die|colou?r) change|make ?ready|tear ?down|\w*rust(en|zeit\w*)"
    r"|\w*ruest\w+|\w*wechsel\w*|reglage|changement|cambio|ajuste"
)
_RATE = (
    r"rates?|speed|throughput|output|rpm|[up]ph|(per|pro|par|por) (h|hr|hour|min|minute|sec|second"
    r"|day|shift|stunde|heure|hora)|\w*leistung|\w*geschwindigkeit|cadence|vitesse|velocidad"
)
_QUANTITY = r"demand[ae]?|bedarf|repeats?|repetitions?|runs|batches|lots|pallets|boxes|cartons"
_DATE = r"dates?|\w*datum|fecha"
_WINDOW = (
    rf"{_RELEASE}|{_DUE}|open\w*|clos(e|es|ing)|windows?|tw|slot|appointment|until|end|from time"
    r"|to time|time from|time to|\w*fenster|offnung\w*|ouverture|fermeture|creneau|apertura|cierre"
    r"|ventana|horario"
)
_SERVICE = (
    r"servic\w*|dwell|unload\w*|duration|(stop|visit|wait\w*) time|\w*dauer|standzeit|duree"
    r"|duracion"
)
_VEHICLE = (
    r"vans?|vehicles?|trucks?|lorry|drivers?|couriers?|route|tour|trip|day|weekday|fahrzeug\w*"
    r"|fahrer|lkw|tag|vehicule|camion|chauffeur|tournee|jour|vehiculo|furgoneta|conductor|ruta|dia"
)
_BULK = (
    r"weights?|wt|mass|load|payload|volume[n]?|vol|cbm|kg|lbs?|tons?|tonnes?|lit(re|er)s?"
    r"|\w*gewicht|ladung|poids|masse|charge|peso|carga"
)
_DEMAND = rf"{_QUANTITY}|{_BULK}|parcels?|packages?|pickups?|capacity|pakete|colis|paquetes"
_LIMIT = rf"{_BULK}|size|space|area|slots?|costs?|hours|time|duration|bytes|kosten|cout|costo"
_ASIDE = (
    r"notes?|remarks?|comments?|description|bemerkung\w*|prio\w*|rank\w*|rating|year"
    r"|zip|post ?code|postal|plz|(tele)?phone|tel|telefon\w*|\w+nummer|ean|barcode|status"
    r"|category|type|class|group|revision|version|temp|\w*temperatur[ea]?"
)
_MONEY = (
    r"prices?|costs?|profits?|revenue|values?|margin|discount|tax|vat|fee|\w*kosten|\w*preis|wert"
    r"|umsatz|prix|cout|valeur|precio|coste|costo|valor"
)
_MEASURE = (
    r"length|width|height|depth|thickness|diameter|radius|area|size|density|pressure|humidity"
    r"|voltage|power|energy|tolerance|hardness|\w*lange|laenge|breite|hohe|dicke|durchmesser|flache"
    r"|longueur|largeur|hauteur|epaisseur|diametre|longitud|ancho|alto|altura|espesor|diametro"
)
_OF_A_PLAN = r"makespan|lead|completion|end|ende|slack|tardiness|lateness|durchlaufzeit|flow time"
_NO_WORK = (
    r"wait\w*|queue\w*|idle|delay\w*|late|lag|buffer|travel\w*|transit|transport\w*|transfer|takt"
    r"|down ?time|over ?time|break|shift|life|age|max\w*|limit|remaining|elapsed|actual|budget\w*"
    r"|finish time|ship time|cycle time|hold\w*|offset|allowance|spent|left|saved|week|month|scrap"
    r"|yield|efficiency|oee|utili[sz]ation|workers?|operators?|staff|crew|people|penalty|weighting"
    r"|predecessors?|after|depends|sequence|seq|position|capacity|stock|warte\w*|liege\w*|puffer\w*"
    r"|uhrzeit|(end|lager|transport|takt|versand|abhol)zeit|attente|retard|espera|retraso|days?"
    r"|colou?r|farbe|couleur|grade|gauge|departure|storage|response|created|booked|scheduled"
    r"|(order|entry|exit|clock|dispatch|pick ?up|collection|shipping|stop|done|planned) time"
    r"|time (in|out)$|time of day|pickup|horizon|fin|zeitfenster|rush|urgency|importance|score"
    r"|settings?"
)
_PARAMETER = re.compile(
    rf"(?:(?:{_SETUP}|{_RATE}|machines|stations|workers?|operators?|staff|crew|capacit(?:y|ies)"
    r"|efficiency|oee|utili[sz]ation|availab\w+|down ?time|buffer|limits?|budget|costs?|count"
    r"|shifts?|warm ?up|maschinen|anzahl|kapazitat|schicht|mitarbeiter|\w*kosten|\w*satz|capacite"
    r"|maquinas|capacidad|operarios|payload|allowed|max(?:imum)? (?:weight|load))(?: |$))+"
)
_ABOUT_PARAMETERS = (
    _DURATION
    | _FILLERS - {"part", "piece", "unit"}
    | _set(
        "no nr number nombre numero machine parallel hourly labour labor length units pieces "
        "parts pcs van truck weight from"
    )
)
_PER_TIME = re.compile(r"/ ?(h|hr|hour|min|minute|s|sec|day|shift|std|heure|hora)\b", re.I)
_OTHER_UNIT = re.compile(r"(?i)[%°$€£]|[(\[][^)\]]*\b(?:[cm]?m[23²³]|kwh?|bar|psi|deg)\b")
_LETTER = re.compile(r"[(\[][cfglmt][)\]]", re.I)  # (m) may be minutes, and (C) the third line
_CALENDAR = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?.*|\d\d?([./-])\d\d?\1\d{2,4}(?: .*)?|\d\d?/\d\d?"
    r"|(?:\d\d?[. -]+)?(?:jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
    r"(?:[., -]+\d{1,4}){0,2}(?<=\d)|\d\d?[. -]+[a-z]{3}"
    r"|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?(?: \d.*)?",
    re.IGNORECASE,
)
_HOURS = re.compile(r"\d\d?(?::\d\d| ?[ap]m\b).*", re.IGNORECASE)
_SERIAL_DATES = 40_000, 55_000  # 2009 to 2050, as a spreadsheet counts days


def of_shop(heading: str) -> str | None:
    """The role that a heading shows in a flow shop, if it shows any."""
    own, unit = words.words_of(heading), words.unit_of(heading)
    if _PER_TIME.search(heading):
        return "ignore" if _has(heading, _MONEY) else "rate"
    if own[1:] in (["to", "length"], ["to", "size"]):
        own, heading = own[:1], own[0]  # Cut to length
    is_work = bool(own) and _is_operation(own[-1])
    if _has(heading, _MONEY) or _OTHER_UNIT.search(heading):
        return UNCLEAR if is_work and not _OTHER_UNIT.search(heading) else "ignore"
    timed = {"due": _DUE, "release": _RELEASE, "setup": _SETUP, "rate": _RATE, "date": _DATE}
    if role := _first(heading, timed):
        return UNCLEAR if is_work and len(own) > 1 and role != "setup" else role
    if words.heads_quantities(heading) or _has(heading, _QUANTITY):
        return UNCLEAR if is_work else "quantity"
    is_timed = unit in words.TIME_UNITS.values()
    has_unit = len(unit) > 1 and len(words.words_of(heading, brackets=True)) > 1
    if has_unit and words.is_unit(unit) and not is_timed:
        return "ignore"
    is_duration = is_timed or not _DURATION.isdisjoint(own)
    if _has(heading, _OF_A_PLAN):
        return UNCLEAR if is_work else "ignore"
    if _has(heading, f"{_ASIDE}|{_BULK}|{_MEASURE}"):
        if _OPERATIONS.issuperset(w for w in own if w not in _DURATION):  # Load
            return "machine" if is_duration or len(own) > 1 else None
        return UNCLEAR if is_work or is_duration or own[-1].isdigit() else "ignore"
    if _has(heading, _NO_WORK) or _LETTER.search(heading) or ("per" in own and not is_duration):
        return UNCLEAR
    if _names_work(own) or (is_timed and unit != "days"):
        return "machine"
    return UNCLEAR if own and own[-1] in STATIONS else None  # Line may say which one


def is_bare_duration(heading: str) -> bool:
    """`Time` or `Hours`, which does not say of what."""
    return words.says(heading, _DURATION)


def of_route(heading: str) -> str | None:
    """Likewise, beside coordinates."""
    roles = {"window": _WINDOW, "service": _SERVICE, "demand": _DEMAND, "vehicle": _VEHICLE}
    if _has(heading, "notes?|remarks?|comments?|instructions?|address|phone"):
        return "ignore"
    if role := _first(heading, roles):
        return role
    if words.heads_quantities(heading):
        return "demand"
    aside = rf"{_ASIDE}|elevation|altitude|alt|population|pop|einwohner|house|floor|accuracy"
    return "ignore" if _has(heading, aside) else None


def of_load(heading: str) -> str | None:
    """Likewise, beside weights and values."""
    if words.heads_quantities(heading) or _has(heading, r"stock|available|bestand|demand"):
        return "quantity"
    if words.heads_ratios(heading):
        return "ignore"
    if _has(heading, _LIMIT):
        return "limit"
    return "ignore" if _has(heading, _ASIDE) else None


def names_parameter(name: str) -> bool:
    """Whether a row is named like `Setup` or `No. of machines`, and not like a job or an item."""
    own = words.words_of(name)
    bare = [word for word in own if word not in _ABOUT_PARAMETERS]
    return len(own) < 6 and any(_PARAMETER.fullmatch(" ".join(each)) for each in (own, bare))


def in_series(headings: Sequence[str]) -> set[str]:
    """Those that are numbered or lettered alike, as M1, M2 or A, B, C are."""
    stems: dict[str, dict[str, str]] = defaultdict(dict)
    for heading in headings:
        *stem, last = words.words_of(heading) or [""]
        if last.isdigit() or (stem and len(last) == 1):
            stems[" ".join(stem)][heading] = last
    found = {
        h for stem, own in stems.items() if len(own) > 1 or stem in ("", "m", "wc") for h in own
    }
    letters = {"".join(words.words_of(heading)): heading for heading in headings}
    for letter in "abcdefghijklmnopqrstuvwxyz":
        if letter not in letters:
            break
        found.add(letters[letter])
    return found


def holds_dates(column: Column) -> bool:
    """As they are written."""
    return _mostly(column, _CALENDAR)


def holds_hours(column: Column) -> bool:
    """Such as `8:30` or `9am to noon`."""
    return _mostly(column, _HOURS)


def holds_serial_dates(column: Column) -> bool:
    """As a spreadsheet counts them."""
    days = [numbers.whole(cell) or 0 for cell in column.cells[:200] if cell != ""]
    return bool(days) and _SERIAL_DATES[0] < min(days) <= max(days) < _SERIAL_DATES[1]


def _mostly(column: Column, pattern: re.Pattern[str]) -> bool:
    cells = [text_of(cell)[:60] for cell in column.cells[:200] if cell != ""]
    return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells) > len(cells)


def _has(heading: str, pattern: str) -> bool:
    return bool(re.search(rf"\b(?:{pattern})\b", " ".join(words.words_of(heading))))


def _first(heading: str, patterns: dict[str, str]) -> str | None:
    return next((role for role, pattern in patterns.items() if _has(heading, pattern)), None)


def _is_operation(word: str) -> bool:
    return word in _OPERATIONS or word.endswith(_GERMAN_ENDS)


def _names_work(own: list[str]) -> bool:
    """`Rough cut`, `Oven 2` and `Coupe laser` do. `Drill holes` may count something."""
    core = [word for word in own if word not in _FILLERS and not word.isdigit() and len(word) > 1]
    if not core:
        return False
    last = core[-1]
    is_duration = last.endswith(("zeit", "dauer")) or last in _DURATION or core[0] in _DURATION
    is_named = own[-1].isdigit() or len(own[-1]) == 1 or any(map(_is_operation, core[:-1]))
    is_station = (last in _ROOMS and is_named) or last.removesuffix("maschine") not in ("", last)
    is_check = core[0] in ("control", "controle") or core[-2:] == ["quality", "control"]
    return is_duration or is_station or is_check or _is_operation(last)
