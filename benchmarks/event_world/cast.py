"""Draws the people, things and places of a story, with look-alikes among them."""

import re
from functools import cache

from .grammar import WORDS, Grammar
from .world import Person, Place, Thing, World

_SETTINGS = ["house"] * 7 + ["town"] * 6 + ["workplace"] * 3 + ["city", "city", "country", "site"]
_LOOSE = re.compile(
    r"stairs$|side$|doors$|^work$|garden$|yard$|mall$|town$|^office$|floor$|wing$|centre$"
    r"|^village$|^farm$|^campus$|^Terminal|^Building|^basement$|^coast$|^island$|^mountains$"
)
_LEADING = re.compile(r"^(the|an?|my|our) ")


def bare(phrase: str) -> str:
    return _LEADING.sub("", phrase)


@cache
def _place_parts(entry: str) -> tuple[str, str, str, str]:
    phrase = re.sub(r"^(in front of|on top of|next to|at the back of|[a-z]+) ", "", entry)
    to = phrase if phrase in WORDS["adverb_places"] else f"to {phrase}"
    return bare(phrase), phrase, entry, to


def place(g: Grammar, kind: str) -> Place:
    entry = g.word(kind)
    if kind in ("house", "town") and not g.held_out and g.chance(0.09):
        entry = g.part(f"{kind}_plain")
    elif kind in ("house", "town", "workplace") and g.chance(0.06):
        entry = g.part(f"{kind}_owned")
    elif "#" in entry:
        entry = entry.replace("#", g.part("label"))
    parts = _place_parts(entry)
    return Place(*parts, kind, bool(_LOOSE.search(parts[0])))


def person(g: Grammar, style: str = "", first: str = "", last: str = "", sex: str = "") -> Person:
    sex = sex or g.pick(["women", "men"])
    pronoun = "she" if sex == "women" else "he"
    style = style or g.pick(["first"] * 14 + ["full", "full", "title", "title"] + ["role"] * 4)
    if style == "role":
        shown = g.chance(0.45)
        phrase = g.word(f"{sex}_roles" if shown else "roles")
        return Person(bare(phrase), phrase, pronoun, "role", gender_shown=shown)
    first = first or g.word(sex)
    if style == "first":
        return Person(first, first, pronoun, "named")
    last, other = last or g.word("surnames"), g.word("surnames")
    shown = style == "full" or g.chance(0.75)
    if style == "title":
        first = g.part(f"{sex}_title" if shown else "title")
    miss = f"{first} {other}"
    if shown and g.chance(0.5):
        opposite = "men" if sex == "women" else "women"
        miss = f"{g.part(f'{opposite}_title') if style == 'title' else g.word(sex)} {last}"
    name = f"{first} {last}"
    return Person(name, name, pronoun, "named", miss, gender_shown=shown)


def thing(g: Grammar, noun: str = "") -> Thing:
    kind = "things" if noun else g.pick(["things"] * 10 + ["plurals", "masses"])
    if not noun and g.chance(0.04):
        return numbered(g)
    name, miss = noun or g.word(kind), ""
    if kind == "things" and (noun or (" " not in name and g.chance(0.2))):
        group = g.pick(["hue", "hue", "quality"])
        name, miss = f"{g.part(group)} {name}", f"the {g.part(group)} {name}"
    pronoun = "they" if kind == "plurals" else "it"
    return Thing(name, f"the {name}", pronoun, near_miss=miss, countable=kind == "things")


def numbered(g: Grammar, kind: str = "thing") -> Thing:
    prefix, number = g.word("prefixes") + g.pick(["-", "-", ""]), g.random.randrange(10, 99999)
    noun = g.pick(["", g.part("freight_noun") + " "])
    name = f"{prefix}{number}"
    return Thing(name, noun + name, kind=kind, near_miss=f"{noun}{prefix}{number + 1}")


def mover(g: Grammar, kind: str) -> Thing:
    if kind == "freight" and g.chance(0.5):
        return numbered(g, kind)
    name, miss = g.word(kind), ""
    if g.chance(0.3):
        name, miss = f"{g.part('hue')} {name}", f"the {g.part('hue')} {name}"
    return Thing(name, f"the {name}", kind=kind, near_miss=miss)


def _distinct(items: list) -> list:
    """Drops an item whose name is part of another's, since a reader might take them for one."""
    kept = {}
    for item in items:
        name = bare(item.phrase).lower()
        if not any(name in each or each in name for each in kept):
            kept[name] = item
    return list(kept.values())


def _people(g: Grammar, count: int) -> list[Person]:
    people = []
    if count > 1 and g.chance(0.1):
        last, sex = g.word("surnames"), g.pick(["women", "men"])
        if g.chance(0.35):
            first = g.word(sex)
            people = [person(g, "full", first=first, sex=sex) for _ in range(2)]
        else:
            style = g.pick(["title", "full"])
            people = [person(g, style, last=last, sex=each) for each in ("women", "men")]
            people = [each for each in people if each.gender_shown]
    people = _distinct(people + [person(g) for _ in range(count - len(people))])
    if g.chance(0.07):
        word = g.pick(["I", "I", "I", "we"])
        people[-1] = Person(word, word, word, "speaker")
    return people


def cast(g: Grammar, plot: str, length: int) -> World:
    people = _people(g, g.pick([1, 2, 2, 2, 3, 3]) + (length > 5) + (length > 9))
    count = g.pick([1, 1, 2, 2, 3]) + (length > 7)
    setting = g.pick(_SETTINGS)
    if plot == "movers":
        kind = g.pick(["vehicles", "freight", "freight", "animals"])
        settings = ["house", "country"] if kind == "animals" else ["depots", "city", "town"]
        setting = g.pick(settings)
        things = [mover(g, kind) for _ in range(count)]
    elif plot == "carrying":
        things = [thing(g) for _ in range(min(length + 1, g.pick([2, 3, 3, 4, 4, 5, 7])))]
        people = people[-2:]
    elif count > 1 and g.chance(0.15):
        while " " in (noun := g.word("things")):
            pass
        things = [thing(g, noun) for _ in range(count)]
    else:
        things = [thing(g) for _ in range(count)]
    places: list[Place] = []
    while len(places) < 3:
        places = _distinct([place(g, setting) for _ in range(3 + length // 3)])
    spots = [place(g, g.pick(["spots", "spots", "home_spots"])) for _ in range(2)]
    everything = _distinct([*people, *places, *things, *spots])
    world = World(*([x for x in everything if x in group] for group in (people, things, places)))
    world.spots = [spot for spot in spots if spot in everything]
    return world if world.things and len(world.places) > 2 else cast(g, plot, length)
