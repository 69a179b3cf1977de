"""Infers the role of a column from its heading, in four languages."""

import re
from collections import defaultdict
from collections.abc import Sequence

from secateur.tables import operations, words
from secateur.tables.words import Words, set_of

UNCLEAR = "unclear"
"""The role of a column whose evidence conflicts. With no evidence at all, the role is None."""


def _forms(verb: str) -> set[str]:
    stems = verb, verb.removesuffix("e"), verb + verb[-1]
    return {verb, *(stem + ending for stem in stems for ending in ("ing", "er"))}


def _inflected(pattern: str) -> str:
    """Restrict a pattern's stems to known endings, so start finds `starting` but not `starter`."""
    endings = "e|e?[ds]|ing|al|les?|ility|ilite|ilidad|keit|ens|schaft|s?zeit|s?datum"
    return re.sub(r"(?<=[a-z])\\w\*", f"(?:{endings})?", pattern)


_OPERATIONS = set_of(operations.NOUNS).union(*map(_forms, operations.VERBS.split()))
_GERMAN_ENDS = (
    *(word for word in operations.NOUNS.split() if len(word) > 5 and word.endswith(("n", "g"))),
    *("montage", "kontrolle", "presse", "ofen", "schnitt"),
)
STATIONS = set_of(operations.STATIONS)
_ROOMS = STATIONS | set_of("shop room bay bench department dept cabine cabina atelier linea ligne")
_EQUIPMENT = set_of(operations.EQUIPMENT)
_KINDS = set_of(operations.KINDS)
_HANDLING = set_of(operations.HANDLING)
_PROCESSING = set_of(operations.PROCESSING) | STATIONS
_DURATION = set_of("time times duration zeit dauer temps duree tiempo duracion") | {
    word for word, unit in words.TIME_UNITS.items() if unit != "days"
}
_TIME = _DURATION | set_of("period timestamp heure hora stunde zeitpunkt")
_LINKS = set_of("of to for per de d du des a au en del para par por pro zum zur fur")
"""Prepositions. What follows one of them only qualifies what precedes it."""
_QUALIFIERS = set_of(
    "total net gross netto brutto overall est estimated job order part piece item unit product "
    "material sheet customer drawing code level number no unitaire unitario neto bruto brut pieza"
)
_MOST = set_of("max maximum maximal maximale maximales maximo maxima allowed zulassiges utile util")
_FILLERS = set_of("of in on at for and the de d du la le en et y del und per piece unit part i ii")

# Patterns for whole words of a heading, which are joined by single blanks.
_RELEASE = (
    r"releas\w*|ready|readiness|earliest|arriv\w*|availab\w*|avail|not before|start\w*|begin\w*|eta"
    r"|received|freigabe\w*|fruhest\w*|bereit\w*|verfugbar\w*|ankunft\w*|\w*eingang|disponib\w*"
    r"|debut|plus tot|llegada|inicio|liberacion|lanzamiento|free (from|at)|frei ab"
    r"|libre (a partir|des|desde)"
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
    r"|temps de preparation|tiempo de preparacion"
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
    r"|wochentag|liefertag|technicians?|techniker|technicien|tecnico|livreur|repartidor|crew|team"
)
_BULK = (
    r"weights?|wt|mass|load|payload|volume[n]?|vol|cbm|kg|lbs?|tons?|tonnes?|lit(re|er)s?"
    r"|\w*gewicht|(zu)?ladung|(nutz|trag|hochst)last|poids|masse|charge|peso|carga"
)
_DEMAND = rf"{_QUANTITY}|{_BULK}|parcels?|packages?|pickups?|capacity|pakete|colis|paquetes"
_LIMIT = rf"{_BULK}|size|space|area|slots?|costs?|hours|time|duration|bytes|kosten|cout|costo"
_ASIDE = (
    r"notes?|remarks?|comments?|description|bemerkung\w*|prio\w*|rank\w*|rating|year"
    r"|zip|post ?code|postal|plz|(tele)?phone|tel|telefon\w*|\w+nummer|ean|barcode|status"
    r"|category|type|class|group|version"
)
_HEAT = r"temp|\w*temperatur[ea]?"
_SPREAD = (
    r"(std?|standard) ?dev(iation)?|variance|\w*abweichung|varianz|ecart type|varianza"
    r"|desviacion( estandar| tipica)?"
)
_CAPACITY = r"capacity|limit|\w*kapazitat|tragfahigkeit|capacite|capacidad|limite"
_MONEY = (
    r"prices?|costs?|profits?|revenue|values?|margin|discount|tax|vat|fee|\w*kosten|\w*preis|wert"
    r"|umsatz|prix|cout|valeur|precio|coste|costo|valor"
)
_MEASURE = (
    r"length|width|height|depth|thickness|diameter|radius|area|size|density|pressure|humidity"
    r"|voltage|power|energy|tolerance|hardness|laenge|breite|hohe|dicke|durchmesser|flache"
    r"|(?!flange|melange)\w*lange"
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
    r"|settings?|pause|revision|since"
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
    | set_of(
        "no nr number nombre numero machine parallel hourly labour labor length units pieces "
        "parts pcs van truck weight from"
    )
)
_ABOUT_ROWS = _ABOUT_PARAMETERS | _TIME | _MOST | _LINKS - {"a"} | {"ab", "desde", "partir"}
_ABOUT_COUNTS = words.QUANTITY | words.JOB | _FILLERS | {"size", "run", "no", "number"}
_OF_MACHINES = _inflected(
    rf"{_SPREAD}|{_SETUP}|{_RELEASE}|{_DUE}|{_RATE}|{_DATE}|{_MONEY}|{_HEAT}|{_MEASURE}|{_CAPACITY}"
    r"|prio\w*|makespan|slack|turnos?|postes"
)
_PER_TIME = re.compile(r"/ ?(h|hr|hour|min|minute|s|sec|day|shift|std|heure|hora)\b", re.I)
_OTHER_UNIT = re.compile(r"(?i)[%°$€£]|[(\[][^)\]]*\b(?:[cm]?m[23²³]|kwh?|bar|psi|deg)\b")
_SETTING = re.compile(r"(?i)\d+(?:[.,]\d+)? ?(?:%|[°º] ?[cf]?(?![a-z])|(?:[cm]m|bar|psi|deg)\b)")
_NUMBER_THEN_UNIT = re.compile(r"(?<![\d.,])\d [%°º]")  # Oven 2 °C
_LETTER = re.compile(r"[(\[][cfglmt][)\]]", re.I)  # (m) may be minutes, and (C) the third line
_DESCRIBES_PLACES = (
    r"address\w*|street|road|country|county|state|province|region|district|borough|suburb|area"
    r"|continent|kind|contact|company|\w*adresse|strasse|\w*land|bezirk|kreis|art|typ|kategorie"
    r"|kunde|firma|rue|pays|departement|commune|categorie|client|direccion|calle|pais|provincia"
    r"|municipio|barrio|tipo|categoria|cliente|colou?r"
)
_TERMS = {
    "due": (
        r"due|deadlines?|duedate|promised?|sla|edd|cut ?off|latest( (finish|end|completion))?"
        r"|(need|want|requir|ship|deliver|finish|complet|dispatch|collect)\w* (by|before)"
        r"|(done|ready|due|pick ?up) (by|before)|(due|promised) (delivery|ship\w*)"
        r"|(need|requi|reque|target|deliver|ship|dispatch)\w* (date|day|week)|date (requir|need)ed"
        r"|(liefer|end|fertig\w*|kunden|wunsch|abgabe|versand|soll)?(termin|frist)|fae?llig\w*"
        r"|liefer(datum|tag|woche)|echeance|(date|heure|fecha|hora) limite|plazo( de entrega)?"
        r"|(date|jour) de livraison|(fecha|dia) de entrega|vencimiento"
    ),
    "release": (
        r"released?|ready|earliest( start)?|arriv(al|es)|availab(le|ility)|not before|eta"
        r"|start after|(hold|wait) until|freigabe\w*|fruhester (start|beginn)|verfugbar|bereit"
        r"|ankunft(szeit)?|disponib\w*|arrivee|llegada|liberacion|lanzamiento"
    ),
    "weight": (
        r"((priority|tardiness|lateness|late|delay) )?(weight(ing)?s?|penalty|penalties)"
        r"|(tardiness|lateness|late|delay) (cost|fee)|importance|gewicht(ung)?|(vertrags)?strafe"
        r"|poids|ponderation|penalite|peso|ponderacion|penalizacion"
    ),
}
"""The headings that leave no doubt about a term of a job."""
_ABOUT_TERMS = (
    _TIME
    | words.JOB
    | set_of("date day days week datum fecha material materials customer at on in from ab am bis")
    | set_of("de d du a partir per pro par por factor j i")
)


def of_shop(heading: str) -> str | None:
    """Return the role that a heading suggests in a flow shop's table, if any."""
    if _NUMBER_THEN_UNIT.search(heading):
        return UNCLEAR
    heading = _SETTING.sub(" ", heading[:200])  # Bake 200°C is not in degrees
    own, unit = words.words_of(heading), words.unit_of(heading)
    if _PER_TIME.search(heading):
        return "ignore" if _has(heading, _MONEY) else "rate"
    if own[1:2] in (["to"], ["a"]) and own[2:] and _is_only(own[2:], _MEASURE):
        return "machine" if _is_operation(own[0]) else UNCLEAR  # Cut to length
    is_work = bool(own) and _is_operation(own[-1])
    is_timed = unit in words.TIME_UNITS.values()
    if _OTHER_UNIT.search(heading):
        return UNCLEAR if is_timed else "ignore"
    if _has(heading, f"{_MONEY}|{_HEAT}"):
        is_head = _is_only(_head(own, _QUALIFIERS), f"{_MONEY}|{_HEAT}")
        is_check = _is_act(own[0]) and not own[0].endswith("ing")  # Check price
        is_check |= own[0] in ("control", "controle")
        return "ignore" if is_head and not (is_timed or is_check) else UNCLEAR
    timed = {"due": _DUE, "release": _RELEASE, "setup": _SETUP, "rate": _RATE, "date": _DATE}
    if role := _first(heading, timed):
        return UNCLEAR if is_work and len(own) > 1 and role != "setup" else role
    if words.heads_quantities(heading) or _has(heading, _QUANTITY):
        return UNCLEAR if is_work else "quantity"
    has_unit = len(unit) > 1 and len(words.words_of(heading, brackets=True)) > 1
    if has_unit and words.is_unit(unit) and not is_timed:
        return "ignore"
    is_duration = is_timed or not _DURATION.isdisjoint(own)
    if len(own) == 2 and own[0] in _KINDS and _is_act(own[1]):  # Pressure test
        return "machine"
    if _has(heading, _OF_A_PLAN):
        is_plain = _is_only(own, _OF_A_PLAN, _QUALIFIERS | _DURATION) and own != ["lead"]
        return "ignore" if is_plain else UNCLEAR
    if _has(heading, properties := f"{_ASIDE}|{_BULK}|{_MEASURE}"):
        if _OPERATIONS.issuperset(w for w in own if w not in _DURATION):  # Load
            return "machine" if is_duration or len(own) > 1 else None
        is_plain = _is_only(own, properties, _QUALIFIERS | _FILLERS | words.UNITS)
        return "ignore" if is_plain and not is_duration else UNCLEAR
    if _has(heading, _NO_WORK) or _LETTER.search(heading) or ("per" in own and not is_duration):
        return UNCLEAR
    if role := _of_work(own, is_timed=is_timed and unit != "days"):
        return role
    return UNCLEAR if own and own[-1] in STATIONS else None  # Line may say which one


def of_job(heading: str) -> str | None:
    """Return `release`, `due` or `weight` if a heading can mean nothing else in a shop's table."""
    own = words.words_of(heading)
    role = next((r for r, known in _TERMS.items() if _is_only(own, known, _ABOUT_TERMS)), None)
    if role == "weight":
        is_mass = words.mentions(words.unit_of(heading), words.MASS)
        return None if is_mass or words.mentions(heading, set_of("material materials")) else role
    unit = words.unit_of(heading)
    is_amount = words.is_unit(unit) and unit not in words.TIME_UNITS.values()
    return None if is_amount or "%" in heading or "per" in own else role


def names_delivery(heading: str) -> bool:
    """Whether a heading is like `Delivery` or `Required`, so that dates below it are due dates."""
    return _is_only(words.words_of(heading), _DUE, _ABOUT_TERMS) and not (
        _has(heading, r"\w+ (by|before|until)|(start|beginn|anfang)\w*")
    )


def heads_priorities(heading: str) -> bool:
    """Whether a heading is like `Priority`, under which 1 may be the most or the least."""
    return _is_only(words.words_of(heading), r"prio\w*|rank\w*", _QUALIFIERS)


def period_of(heading: str) -> str:
    """Return `days`, `weeks` or `months` for a heading like `Delivery day`, or an empty string."""
    periods = {
        "days": r"days?|(liefer|arbeits)?tage?|jours?|dias?",
        "weeks": r"weeks?|wk|\w*wochen?|[ck]w|semaines?|semanas?",
        "months": r"months?|monate?|mois|mes",
    }
    return _first(re.sub(r"[(\[]", " ", heading.replace("of day", "")), periods) or ""


def speaks_of_time(heading: str) -> bool:
    """Whether a heading names any time, not only a machine's: `Opening time`, `Wunschzeit`."""
    return any(len(word) > 1 and word in _TIME for word in _apart(words.words_of(heading)))


def mentions_property(heading: str) -> bool:
    """Whether a heading has a word for money, a measurement or a similar property."""
    return _has(heading, f"{_MONEY}|{_HEAT}|{_ASIDE}|{_BULK}|{_MEASURE}|{_OF_A_PLAN}")


def ends_in_remark(heading: str) -> bool:
    """Whether a heading ends like `Steel class` or `Paint status`, so that text is expected."""
    return _is_only(words.words_of(heading)[-1:], _ASIDE)


def is_loading(heading: str, others: Sequence[str]) -> bool:
    """Whether `Load` is an operation and not a weight, as it is beside `Pick` and `Pack`."""
    is_load = words.words_of(heading) in (["load"], ["carga"]) and of_shop(heading) is None
    return is_load and any(words.says(other, _HANDLING) for other in others)


def is_bare_duration(heading: str) -> bool:
    """Whether a heading, like `Time` or `Hours`, names a duration without saying of what."""
    return words.says(heading, _DURATION)


def of_route(heading: str) -> str | None:
    """Return the role that a heading suggests in a table of coordinates, if any."""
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
    """Return the role that a heading suggests in a table of knapsack items, if any."""
    if words.heads_quantities(heading) or _has(heading, r"stock|available|bestand|demand"):
        return "quantity"
    if words.heads_ratios(heading):
        return "ignore"
    if _has(heading, _LIMIT):
        return "limit"
    return "ignore" if _has(heading, _ASIDE) else None


def describes_places(heading: str) -> bool:
    """Whether a heading, like `Country` or `Delivery address`, puts no constraint on a route."""
    own = words.words_of(heading)
    is_place = bool(own) and own[-1] in words.PLACE - {"stop"}
    return is_place or of_route(heading) == "ignore" or _has(heading, _DESCRIBES_PLACES)


def names_predecessors(heading: str) -> bool:
    """Whether a heading is like `After`, `Depends on` or `Predecessor job`."""
    pattern = (
        r"(prede|suc)cessors?|preceded|precedence|prerequisites?|depend\w*|after|before|follows"
        r"|blocked|vorganger|nachfolger|predecesseurs?|anteriorites?|predecesor(as?|es)?"
    )
    spare = words.JOB | words.NUMBER | set_of("on by must come run immediate")
    return _is_only(words.words_of(heading), pattern, spare)


def states_only_timing(heading: str) -> bool:
    """Whether a heading is like `Due` or `Setup`, unlike `Delivery address` or `Checked by`."""
    own = words.words_of(heading)
    pattern = _inflected(f"{_DUE}|{_RELEASE}|{_SETUP}|{_DATE}")
    return own[-1:] != ["by"] and _is_only(own, pattern, _TIME | _FILLERS | {"day", "week"})


def names_parameter(name: str) -> bool:
    """Whether a row is named like `Setup` or `No. of machines`, and not like a job or an item."""
    own = words.words_of(name)
    bare = [word for word in own if word not in _ABOUT_PARAMETERS]
    return len(own) < 6 and any(_PARAMETER.fullmatch(" ".join(each)) for each in (own, bare))


def names_no_job(name: str) -> bool:
    """Whether a row's name would head a column of something else, with no word left over."""
    own = words.words_of(name)
    if not 0 < len(own) < 6 or any(word.isdigit() for word in own):
        return False
    is_time = _TIME.issuperset(_head(_apart(own))) and len(own[-1]) > 1 and own[-1] != "times"
    is_count = words.heads_quantities(name) and words.says(name, _ABOUT_COUNTS)
    is_share = name.rstrip(") ").endswith("%")
    return is_time or is_count or is_share or _is_only(own, _OF_MACHINES, _ABOUT_ROWS)


def names_no_item(name: str) -> bool:
    """Whether a row's name states a limit, such as `Poids max` or `Lorry capacity`."""
    own = words.words_of(name)
    if not 0 < len(own) < 6 or own == ["weights"]:
        return False
    limits = f"{_BULK}|{_CAPACITY}|budget|presupuesto"
    if _is_only(_head(own, _MOST), _CAPACITY) or _is_only(own, limits, _ABOUT_ROWS):
        return True
    is_bounded = words.mentions(name, _MOST) or _has(name, _VEHICLE)
    return is_bounded and _has(name, _LIMIT) and _is_only(own, f"{_LIMIT}|{_VEHICLE}", _ABOUT_ROWS)


def in_series(headings: Sequence[str]) -> set[str]:
    """Return the headings that are numbered or lettered alike, as M1, M2 or A, B, C are."""
    stems: dict[str, dict[str, str]] = defaultdict(dict)
    for heading in headings:
        *stem, last = _untimed(heading) or [""]
        if last.isdigit() or (stem and len(last) == 1):
            stems[" ".join(stem)][heading] = last
    series = (own for stem, own in stems.items() if len(own) > 1 or stem in ("", "m", "wc"))
    found = {heading for own in series for heading in own}
    letters = {"".join(_untimed(heading)): heading for heading in headings}
    for letter in "abcdefghijklmnopqrstuvwxyz":
        if letter not in letters:
            break
        found.add(letters[letter])
    return found


def _is_only(own: list[str], pattern: str, spare: Words = frozenset()) -> bool:
    """Whether the pattern is found, and accounts for every word but the spare ones."""
    rest, found = re.subn(rf"\b(?:{pattern})\b", "", " ".join(own))
    return found > 0 and spare.issuperset(rest.split())


def _head(own: list[str], spare: Words = frozenset()) -> list[str]:
    """Return the head noun of a phrase: cost in `Cut cost`, layers in `Layers of paint`."""
    end = next((at for at in range(1, len(own) - 1) if own[at] in _LINKS), len(own))
    return [word for word in own[:end] if word not in spare][-1:]


def _apart(own: list[str]) -> list[str]:
    """Split German compounds such as `Bohrzeit` and `Bohrmaschine` into two words each."""
    found = (re.fullmatch(r"(?!hochzeit)(.{3,})(zeit|dauer|maschine)|(.*)", word) for word in own)
    return [part for match in found if match for part in match.groups() if part]


def _untimed(heading: str) -> list[str]:
    own = words.words_of(heading)
    return [w for w in own if len(w) == 1 or w not in _DURATION | _FILLERS] or own


def _has(heading: str, pattern: str) -> bool:
    return bool(re.search(rf"\b(?:{pattern})\b", " ".join(words.words_of(heading))))


def _first(heading: str, patterns: dict[str, str]) -> str | None:
    return next((role for role, pattern in patterns.items() if _has(heading, pattern)), None)


def _is_operation(word: str) -> bool:
    return word in _OPERATIONS or word.endswith(_GERMAN_ENDS)


def _is_act(word: str) -> bool:
    """Whether a word is an operation that cannot also be a thing, as `paint` and `oven` can."""
    is_gerund = word.endswith("ing") and word in _OPERATIONS
    return is_gerund or word in ("test", "check", "inspection", "wash", "rinse")


def _is_stem(word: str) -> bool:
    """Whether a word is an operation, by itself or as the first part of a German compound."""
    return any(map(_is_operation, (word, word + "en", word + "n", word.removesuffix("s"))))


def _of_work(own: list[str], *, is_timed: bool) -> str | None:
    """Recognise machines like `Rough cut`, `Oven 2` or `Cure time`, but not `Holes to drill`."""
    parts = _apart(own[2:] if own[:2] == ["mise", "en"] else own)
    is_timed |= not _DURATION.isdisjoint(parts)
    phrase = [word for word in parts if word not in _DURATION and not word.isdigit()]
    core = [word for word in phrase if word not in _FILLERS | _LINKS and len(word) > 1]
    if not core:
        return "machine" if is_timed and all(word in _DURATION | _FILLERS for word in own) else None
    *before, last = core
    is_known = all(_is_stem(word) or word in _KINDS | _ROOMS for word in before)
    if core[0] in ("control", "controle") or core[-2:] == ["quality", "control"]:
        return "machine"
    if is_timed and is_known and (_is_stem(last) or {last, last.removesuffix("s")} & _PROCESSING):
        return "machine"
    if last in _ROOMS and (before or own[-1].isdigit() or len(own[-1]) == 1):
        is_named = own[-1].isdigit() or len(own[-1]) == 1 or any(map(_is_stem, before))
        return "machine" if is_named or is_known else UNCLEAR
    if not _is_operation(last):
        return None
    if is_known:
        return "machine"
    is_linked = not _LINKS.isdisjoint(phrase[1:-1])
    is_count = core[0] in words.NUMBER | {"nb", "nombre"}
    is_inflected = re.search("([^su]s|ed)$", before[-1])  # a plural or a participle
    if is_linked or is_count or (is_inflected and not _is_act(last)):
        return UNCLEAR
    is_thing = last in _EQUIPMENT or (last.endswith("er") and last not in operations.VERBS.split())
    return None if is_thing and not is_timed else "machine"
