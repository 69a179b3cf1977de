"""Infers the role of a column from its heading, in four languages."""

import re
from collections import defaultdict
from collections.abc import Sequence

from secateur.tables import operations, phrases, words
from secateur.tables.words import Words, set_of

UNCLEAR = "unclear"
"""The role of a column whose evidence conflicts. With no evidence at all, the role is None."""


def of_shop(heading: str) -> str | None:
    """Return the role that a heading suggests in a flow shop's table, if any."""
    if phrases.NUMBER_THEN_UNIT.search(heading):
        return UNCLEAR
    heading = phrases.SETTING.sub(" ", heading[:200])  # Bake 200°C is not in degrees
    own, unit = words.words_of(heading), words.unit_of(heading)
    if phrases.PER_TIME.search(heading):
        return "ignore" if _has(heading, phrases.MONEY) else "rate"
    if own[1:2] in (["to"], ["a"]) and own[2:] and _is_only(own[2:], phrases.MEASURE):
        return "machine" if _is_operation(own[0]) else UNCLEAR  # Cut to length
    is_work = bool(own) and _is_operation(own[-1])
    is_timed = unit in words.TIME_UNITS.values()
    if phrases.OTHER_UNIT.search(heading):
        return UNCLEAR if is_timed else "ignore"
    if _has(heading, f"{phrases.MONEY}|{phrases.HEAT}"):
        is_head = _is_only(_head(own, phrases.QUALIFIERS), f"{phrases.MONEY}|{phrases.HEAT}")
        is_check = _is_act(own[0]) and not own[0].endswith("ing")  # Check price
        is_check |= own[0] in ("control", "controle")
        return "ignore" if is_head and not (is_timed or is_check) else UNCLEAR
    timed = {
        "due": phrases.DUE,
        "release": phrases.RELEASE,
        "setup": phrases.SETUP,
        "rate": phrases.RATE,
        "date": phrases.DATE,
    }
    if role := _first(heading, timed):
        return UNCLEAR if is_work and len(own) > 1 and role != "setup" else role
    if words.heads_quantities(heading) or _has(heading, phrases.QUANTITY):
        return UNCLEAR if is_work else "quantity"
    has_unit = len(unit) > 1 and len(words.words_of(heading, brackets=True)) > 1
    if has_unit and words.is_unit(unit) and not is_timed:
        return "ignore"
    is_duration = is_timed or not phrases.DURATION.isdisjoint(own)
    if len(own) == 2 and own[0] in phrases.KINDS and _is_act(own[1]):  # Pressure test
        return "machine"
    if _has(heading, phrases.OF_A_PLAN):
        is_plain = _is_only(
            own, phrases.OF_A_PLAN, phrases.QUALIFIERS | phrases.DURATION
        ) and own != ["lead"]
        return "ignore" if is_plain else UNCLEAR
    if _has(heading, properties := f"{phrases.ASIDE}|{phrases.BULK}|{phrases.MEASURE}"):
        if phrases.OPERATIONS.issuperset(w for w in own if w not in phrases.DURATION):  # Load
            return "machine" if is_duration or len(own) > 1 else None
        is_plain = _is_only(own, properties, phrases.QUALIFIERS | phrases.FILLERS | words.UNITS)
        return "ignore" if is_plain and not is_duration else UNCLEAR
    if (
        _has(heading, phrases.NO_WORK)
        or phrases.LETTER.search(heading)
        or ("per" in own and not is_duration)
    ):
        return UNCLEAR
    if role := _of_work(own, is_timed=is_timed and unit != "days"):
        return role
    return UNCLEAR if own and own[-1] in phrases.STATIONS else None  # Line may say which one


def of_job(heading: str) -> str | None:
    """Return `release`, `due` or `weight` if a heading can mean nothing else in a shop's table."""
    own = words.words_of(heading)
    role = next(
        (r for r, known in phrases.TERMS.items() if _is_only(own, known, phrases.ABOUT_TERMS)), None
    )
    if role == "weight":
        is_mass = words.mentions(words.unit_of(heading), words.MASS)
        return None if is_mass or words.mentions(heading, set_of("material materials")) else role
    unit = words.unit_of(heading)
    is_amount = words.is_unit(unit) and unit not in words.TIME_UNITS.values()
    return None if is_amount or "%" in heading or "per" in own else role


def names_delivery(heading: str) -> bool:
    """Whether a heading is like `Delivery` or `Required`, so that dates below it are due dates."""
    return _is_only(words.words_of(heading), phrases.DUE, phrases.ABOUT_TERMS) and not (
        _has(heading, r"\w+ (by|before|until)|(start|beginn|anfang)\w*")
    )


def heads_priorities(heading: str) -> bool:
    """Whether a heading is like `Priority`, under which 1 may be the most or the least."""
    return _is_only(words.words_of(heading), r"prio\w*|rank\w*", phrases.QUALIFIERS)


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
    return any(len(word) > 1 and word in phrases.TIME for word in _apart(words.words_of(heading)))


def mentions_property(heading: str) -> bool:
    """Whether a heading has a word for money, a measurement or a similar property."""
    return _has(
        heading,
        f"{phrases.MONEY}|{phrases.HEAT}|{phrases.ASIDE}|{phrases.BULK}|{phrases.MEASURE}|{phrases.OF_A_PLAN}",
    )


def ends_in_remark(heading: str) -> bool:
    """Whether a heading ends like `Steel class` or `Paint status`, so that text is expected."""
    return _is_only(words.words_of(heading)[-1:], phrases.ASIDE)


def is_loading(heading: str, others: Sequence[str]) -> bool:
    """Whether `Load` is an operation and not a weight, as it is beside `Pick` and `Pack`."""
    is_load = words.words_of(heading) in (["load"], ["carga"]) and of_shop(heading) is None
    return is_load and any(words.says(other, phrases.HANDLING) for other in others)


def is_bare_duration(heading: str) -> bool:
    """Whether a heading, like `Time` or `Hours`, names a duration without saying of what."""
    return words.says(heading, phrases.DURATION)


def of_route(heading: str) -> str | None:
    """Return the role that a heading suggests in a table of coordinates, if any."""
    roles = {
        "window": phrases.WINDOW,
        "service": phrases.SERVICE,
        "demand": phrases.DEMAND,
        "vehicle": phrases.VEHICLE,
    }
    if _has(heading, "notes?|remarks?|comments?|instructions?|address|phone"):
        return "ignore"
    if role := _first(heading, roles):
        return role
    if words.heads_quantities(heading):
        return "demand"
    aside = rf"{phrases.ASIDE}|elevation|altitude|alt|population|pop|einwohner|house|floor|accuracy"
    return "ignore" if _has(heading, aside) else None


def of_load(heading: str) -> str | None:
    """Return the role that a heading suggests in a table of knapsack items, if any."""
    if words.heads_quantities(heading) or _has(heading, r"stock|available|bestand|demand"):
        return "quantity"
    if words.heads_ratios(heading):
        return "ignore"
    if _has(heading, phrases.LIMIT):
        return "limit"
    return "ignore" if _has(heading, phrases.ASIDE) else None


def describes_places(heading: str) -> bool:
    """Whether a heading, like `Country` or `Delivery address`, puts no constraint on a route."""
    own = words.words_of(heading)
    is_place = bool(own) and own[-1] in words.PLACE - {"stop"}
    return is_place or of_route(heading) == "ignore" or _has(heading, phrases.DESCRIBES_PLACES)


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
    pattern = phrases.inflected(f"{phrases.DUE}|{phrases.RELEASE}|{phrases.SETUP}|{phrases.DATE}")
    return own[-1:] != ["by"] and _is_only(
        own, pattern, phrases.TIME | phrases.FILLERS | {"day", "week"}
    )


def names_parameter(name: str) -> bool:
    """Whether a row is named like `Setup` or `No. of machines`, and not like a job or an item."""
    own = words.words_of(name)
    bare = [word for word in own if word not in phrases.ABOUT_PARAMETERS]
    return len(own) < 6 and any(phrases.PARAMETER.fullmatch(" ".join(each)) for each in (own, bare))


def names_no_job(name: str) -> bool:
    """Whether a row's name would head a column of something else, with no word left over."""
    own = words.words_of(name)
    if not 0 < len(own) < 6 or any(word.isdigit() for word in own):
        return False
    is_time = (
        phrases.TIME.issuperset(_head(_apart(own))) and len(own[-1]) > 1 and own[-1] != "times"
    )
    is_count = words.heads_quantities(name) and words.says(name, phrases.ABOUT_COUNTS)
    is_share = name.rstrip(") ").endswith("%")
    return is_time or is_count or is_share or _is_only(own, phrases.OF_MACHINES, phrases.ABOUT_ROWS)


def names_no_item(name: str) -> bool:
    """Whether a row's name states a limit, such as `Poids max` or `Lorry capacity`."""
    own = words.words_of(name)
    if not 0 < len(own) < 6 or own == ["weights"]:
        return False
    limits = f"{phrases.BULK}|{phrases.CAPACITY}|budget|presupuesto"
    if _is_only(_head(own, phrases.MOST), phrases.CAPACITY) or _is_only(
        own, limits, phrases.ABOUT_ROWS
    ):
        return True
    is_bounded = words.mentions(name, phrases.MOST) or _has(name, phrases.VEHICLE)
    return (
        is_bounded
        and _has(name, phrases.LIMIT)
        and _is_only(own, f"{phrases.LIMIT}|{phrases.VEHICLE}", phrases.ABOUT_ROWS)
    )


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
    end = next((at for at in range(1, len(own) - 1) if own[at] in phrases.LINKS), len(own))
    return [word for word in own[:end] if word not in spare][-1:]


def _apart(own: list[str]) -> list[str]:
    """Split German compounds such as `Bohrzeit` and `Bohrmaschine` into two words each."""
    found = (re.fullmatch(r"(?!hochzeit)(.{3,})(zeit|dauer|maschine)|(.*)", word) for word in own)
    return [part for match in found if match for part in match.groups() if part]


def _untimed(heading: str) -> list[str]:
    own = words.words_of(heading)
    return [w for w in own if len(w) == 1 or w not in phrases.DURATION | phrases.FILLERS] or own


def _has(heading: str, pattern: str) -> bool:
    return bool(re.search(rf"\b(?:{pattern})\b", " ".join(words.words_of(heading))))


def _first(heading: str, patterns: dict[str, str]) -> str | None:
    return next((role for role, pattern in patterns.items() if _has(heading, pattern)), None)


def _is_operation(word: str) -> bool:
    return word in phrases.OPERATIONS or word.endswith(phrases.GERMAN_ENDS)


def _is_act(word: str) -> bool:
    """Whether a word is an operation that cannot also be a thing, as `paint` and `oven` can."""
    is_gerund = word.endswith("ing") and word in phrases.OPERATIONS
    return is_gerund or word in ("test", "check", "inspection", "wash", "rinse")


def _is_stem(word: str) -> bool:
    """Whether a word is an operation, by itself or as the first part of a German compound."""
    return any(map(_is_operation, (word, word + "en", word + "n", word.removesuffix("s"))))


def _of_work(own: list[str], *, is_timed: bool) -> str | None:
    """Recognise machines like `Rough cut`, `Oven 2` or `Cure time`, but not `Holes to drill`."""
    parts = _apart(own[2:] if own[:2] == ["mise", "en"] else own)
    is_timed |= not phrases.DURATION.isdisjoint(parts)
    phrase = [word for word in parts if word not in phrases.DURATION and not word.isdigit()]
    core = [
        word for word in phrase if word not in phrases.FILLERS | phrases.LINKS and len(word) > 1
    ]
    if not core:
        return (
            "machine"
            if is_timed and all(word in phrases.DURATION | phrases.FILLERS for word in own)
            else None
        )
    *before, last = core
    is_known = all(_is_stem(word) or word in phrases.KINDS | phrases.ROOMS for word in before)
    if core[0] in ("control", "controle") or core[-2:] == ["quality", "control"]:
        return "machine"
    if (
        is_timed
        and is_known
        and (_is_stem(last) or {last, last.removesuffix("s")} & phrases.PROCESSING)
    ):
        return "machine"
    if last in phrases.ROOMS and (before or own[-1].isdigit() or len(own[-1]) == 1):
        is_named = own[-1].isdigit() or len(own[-1]) == 1 or any(map(_is_stem, before))
        return "machine" if is_named or is_known else UNCLEAR
    if not _is_operation(last):
        return None
    if is_known:
        return "machine"
    is_linked = not phrases.LINKS.isdisjoint(phrase[1:-1])
    is_count = core[0] in words.NUMBER | {"nb", "nombre"}
    is_inflected = re.search("([^su]s|ed)$", before[-1])  # a plural or a participle
    if is_linked or is_count or (is_inflected and not _is_act(last)):
        return UNCLEAR
    is_thing = last in phrases.EQUIPMENT or (
        last.endswith("er") and last not in operations.VERBS.split()
    )
    return None if is_thing and not is_timed else "machine"
