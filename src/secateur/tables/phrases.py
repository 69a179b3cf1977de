"""Lists the words and patterns that point to the role of a column, in four languages."""

import re

from secateur.tables import operations, words
from secateur.tables.words import set_of


def _forms(verb: str) -> set[str]:
    stems = verb, verb.removesuffix("e"), verb + verb[-1]
    return {verb, *(stem + ending for stem in stems for ending in ("ing", "er"))}


def inflected(pattern: str) -> str:
    """Restrict a pattern's stems to known endings, so start finds `starting` but not `starter`."""
    endings = "e|e?[ds]|ing|al|les?|ility|ilite|ilidad|keit|ens|schaft|s?zeit|s?datum"
    return re.sub(r"(?<=[a-z])\\w\*", f"(?:{endings})?", pattern)


OPERATIONS = set_of(operations.NOUNS).union(*map(_forms, operations.VERBS.split()))
GERMAN_ENDS = (
    *(word for word in operations.NOUNS.split() if len(word) > 5 and word.endswith(("n", "g"))),
    *("montage", "kontrolle", "presse", "ofen", "schnitt"),
)
STATIONS = set_of(operations.STATIONS)
ROOMS = STATIONS | set_of("shop room bay bench department dept cabine cabina atelier linea ligne")
EQUIPMENT = set_of(operations.EQUIPMENT)
KINDS = set_of(operations.KINDS)
HANDLING = set_of(operations.HANDLING)
PROCESSING = set_of(operations.PROCESSING) | STATIONS
DURATION = set_of("time times duration zeit dauer temps duree tiempo duracion") | {
    word for word, unit in words.TIME_UNITS.items() if unit != "days"
}
TIME = DURATION | set_of("period timestamp heure hora stunde zeitpunkt")
LINKS = set_of("of to for per de d du des a au en del para par por pro zum zur fur")
"""Prepositions. What follows one of them only qualifies what precedes it."""
QUALIFIERS = set_of(
    "total net gross netto brutto overall est estimated job order part piece item unit product "
    "material sheet customer drawing code level number no unitaire unitario neto bruto brut pieza"
)
MOST = set_of("max maximum maximal maximale maximales maximo maxima allowed zulassiges utile util")
FILLERS = set_of("of in on at for and the de d du la le en et y del und per piece unit part i ii")

# Patterns for whole words of a heading, which are joined by single blanks.
RELEASE = (
    r"releas\w*|ready|readiness|earliest|arriv\w*|availab\w*|avail|not before|start\w*|begin\w*|eta"
    r"|received|freigabe\w*|fruhest\w*|bereit\w*|verfugbar\w*|ankunft\w*|\w*eingang|disponib\w*"
    r"|debut|plus tot|llegada|inicio|liberacion|lanzamiento|free (from|at)|frei ab"
    r"|libre (a partir|des|desde)"
)
DUE = (
    r"due\w*|deadline\w*|latest|\w+ (by|before|until)|promis\w*|needed|required|requested|target"
    r"|cut ?off time|deliver(y|ed)?|(ship\w*|dispatch|finish) (day|week)|sla|etd|edd|expir\w*"
    r"|\w*termin|fallig\w*|faellig\w*|\w*frist|spatest\w*|liefer(ung|tag|zeit|woche|datum)"
    r"|echeance|delai|livraison|plus tard|limite|entrega|plazo|vencimiento|must|auslieferung"
    r"|(ship\w*|dispatch) hour"
)
SETUP = (
    r"set ?ups?|change ?overs?|(tool|die|colou?r) change|make ?ready|tear ?down|\w*rust(en|zeit\w*)"
    r"|\w*ruest\w+|\w*wechsel\w*|reglage|changement|cambio|ajuste"
    r"|temps de preparation|tiempo de preparacion"
)
RATE = (
    r"rates?|speed|throughput|output|rpm|[up]ph|(per|pro|par|por) (h|hr|hour|min|minute|sec|second"
    r"|day|shift|stunde|heure|hora)|\w*leistung|\w*geschwindigkeit|cadence|vitesse|velocidad"
)
QUANTITY = r"demand[ae]?|bedarf|repeats?|repetitions?|runs|batches|lots|pallets|boxes|cartons"
DATE = r"dates?|\w*datum|fecha"
WINDOW = (
    rf"{RELEASE}|{DUE}|open\w*|clos(e|es|ing)|windows?|tw|slot|appointment|until|end|from time"
    r"|to time|time from|time to|\w*fenster|offnung\w*|ouverture|fermeture|creneau|apertura|cierre"
    r"|ventana|horario"
)
SERVICE = (
    r"servic\w*|dwell|unload\w*|duration|(stop|visit|wait\w*) time|\w*dauer|standzeit|duree"
    r"|duracion"
)
VEHICLE = (
    r"vans?|vehicles?|trucks?|lorry|drivers?|couriers?|route|tour|trip|day|weekday|fahrzeug\w*"
    r"|fahrer|lkw|tag|vehicule|camion|chauffeur|tournee|jour|vehiculo|furgoneta|conductor|ruta|dia"
    r"|wochentag|liefertag|technicians?|techniker|technicien|tecnico|livreur|repartidor|crew|team"
)
BULK = (
    r"weights?|wt|mass|load|payload|volume[n]?|vol|cbm|kg|lbs?|tons?|tonnes?|lit(re|er)s?"
    r"|\w*gewicht|(zu)?ladung|(nutz|trag|hochst)last|poids|masse|charge|peso|carga"
)
DEMAND = rf"{QUANTITY}|{BULK}|parcels?|packages?|pickups?|capacity|pakete|colis|paquetes"
LIMIT = rf"{BULK}|size|space|area|slots?|costs?|hours|time|duration|bytes|kosten|cout|costo"
ASIDE = (
    r"notes?|remarks?|comments?|description|bemerkung\w*|prio\w*|rank\w*|rating|year"
    r"|zip|post ?code|postal|plz|(tele)?phone|tel|telefon\w*|\w+nummer|ean|barcode|status"
    r"|category|type|class|group|version"
)
HEAT = r"temp|\w*temperatur[ea]?"
_SPREAD = (
    r"(std?|standard) ?dev(iation)?|variance|\w*abweichung|varianz|ecart type|varianza"
    r"|desviacion( estandar| tipica)?"
)
CAPACITY = r"capacity|limit|\w*kapazitat|tragfahigkeit|capacite|capacidad|limite"
MONEY = (
    r"prices?|costs?|profits?|revenue|values?|margin|discount|tax|vat|fee|\w*kosten|\w*preis|wert"
    r"|umsatz|prix|cout|valeur|precio|coste|costo|valor"
)
MEASURE = (
    r"length|width|height|depth|thickness|diameter|radius|area|size|density|pressure|humidity"
    r"|voltage|power|energy|tolerance|hardness|laenge|breite|hohe|dicke|durchmesser|flache"
    r"|(?!flange|melange)\w*lange"
    r"|longueur|largeur|hauteur|epaisseur|diametre|longitud|ancho|alto|altura|espesor|diametro"
)
OF_A_PLAN = r"makespan|lead|completion|end|ende|slack|tardiness|lateness|durchlaufzeit|flow time"
NO_WORK = (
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
PARAMETER = re.compile(
    rf"(?:(?:{SETUP}|{RATE}|machines|stations|workers?|operators?|staff|crew|capacit(?:y|ies)"
    r"|efficiency|oee|utili[sz]ation|availab\w+|down ?time|buffer|limits?|budget|costs?|count"
    r"|shifts?|warm ?up|maschinen|anzahl|kapazitat|schicht|mitarbeiter|\w*kosten|\w*satz|capacite"
    r"|maquinas|capacidad|operarios|payload|allowed|max(?:imum)? (?:weight|load))(?: |$))+"
)
ABOUT_PARAMETERS = (
    DURATION
    | FILLERS - {"part", "piece", "unit"}
    | set_of(
        "no nr number nombre numero machine parallel hourly labour labor length units pieces "
        "parts pcs van truck weight from"
    )
)
ABOUT_ROWS = ABOUT_PARAMETERS | TIME | MOST | LINKS - {"a"} | {"ab", "desde", "partir"}
ABOUT_COUNTS = words.QUANTITY | words.JOB | FILLERS | {"size", "run", "no", "number"}
OF_MACHINES = inflected(
    rf"{_SPREAD}|{SETUP}|{RELEASE}|{DUE}|{RATE}|{DATE}|{MONEY}|{HEAT}|{MEASURE}|{CAPACITY}"
    r"|prio\w*|makespan|slack|turnos?|postes"
)
PER_TIME = re.compile(r"/ ?(h|hr|hour|min|minute|s|sec|day|shift|std|heure|hora)\b", re.I)
OTHER_UNIT = re.compile(r"(?i)[%°$€£]|[(\[][^)\]]*\b(?:[cm]?m[23²³]|kwh?|bar|psi|deg)\b")
SETTING = re.compile(r"(?i)\d+(?:[.,]\d+)? ?(?:%|[°º] ?[cf]?(?![a-z])|(?:[cm]m|bar|psi|deg)\b)")
NUMBER_THEN_UNIT = re.compile(r"(?<![\d.,])\d [%°º]")  # Oven 2 °C
LETTER = re.compile(r"[(\[][cfglmt][)\]]", re.I)  # (m) may be minutes, and (C) the third line
DESCRIBES_PLACES = (
    r"address\w*|street|road|country|county|state|province|region|district|borough|suburb|area"
    r"|continent|kind|contact|company|\w*adresse|strasse|\w*land|bezirk|kreis|art|typ|kategorie"
    r"|kunde|firma|rue|pays|departement|commune|categorie|client|direccion|calle|pais|provincia"
    r"|municipio|barrio|tipo|categoria|cliente|colou?r"
)
TERMS = {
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
ABOUT_TERMS = (
    TIME
    | words.JOB
    | set_of("date day days week datum fecha material materials customer at on in from ab am bis")
    | set_of("de d du a partir per pro par por factor j i")
)
