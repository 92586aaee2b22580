"""Draws the people, things and places of a story, with look-alikes among them."""

import re
from functools import cache

from .grammar import PARTS, WORDS, Grammar
from .world import Entity, Person, Place, Thing, World

_SETTINGS = ["house"] * 7 + ["town"] * 6 + ["workplace"] * 3 + ["city", "city", "country", "site"]
_LOOSE = re.compile(
    r"stairs$|side$|doors$|^work$|garden$|yard$|mall$|town$|^office$|floor$|wing$|centre$"
    r"|^village$|^farm$|^campus$|^Terminal|^Building|^basement$|^coast$|^island$|^mountains$"
)
_LEADING = re.compile(r"^(the|an?|my|our) ")


def bare(phrase: str) -> str:
    return _LEADING.sub("", phrase)


def indefinite(name: str) -> str:
    vowel = name[0] in "aeiou" and not name.startswith(("uni", "uk"))
    return f"{'an' if vowel else 'a'} {name}"


def speaker(word: str) -> Person:
    return Person(word, word, word, "speaker")


def shortened(thing: Thing) -> Thing:
    """Lets a thing be named by its head noun, or by what a container holds."""
    words = thing.name.split()
    modified = len(words) > 1 or "'s " in thing.phrase
    # "The pair of gloves" is singular, and "the gloves" would not be.
    agrees = "of" not in words or not words[-1].endswith("s")
    if modified and agrees and words[-1].isalpha() and words[-1].islower():
        thing.short = f"the {words[-1]}"
    return thing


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
    elif f"{kind}_compound" in PARTS and g.chance(0.25):
        entry = g.part(f"{kind}_compound")
    elif "#" in entry:
        entry = entry.replace("#", g.part("label"))
    parts = _place_parts(entry)
    return Place(*parts, kind, bool(_LOOSE.search(parts[0])))


def person(g: Grammar, style: str = "", first: str = "", last: str = "", sex: str = "") -> Person:
    sex = sex or g.pick(["women", "men"])
    pronoun = "she" if sex == "women" else "he"
    style = style or g.pick(
        ["first"] * 14 + ["full", "full", "long", "title", "title"] + ["role"] * 4
    )
    if style == "role":
        shown = g.chance(0.45)
        phrase = g.word(f"{sex}_roles" if shown else "roles")
        if not shown and g.chance(0.5):
            phrase = f"the {g.word('jobs')}"
        return Person(bare(phrase), phrase, pronoun, "role", gender_shown=shown)
    first = first or g.word(sex)
    if style == "first":
        relation = g.part(f"{sex}_relation") if g.chance(0.07) else ""
        return Person(first, first, pronoun, "named", relation=relation)
    if style == "long":
        name = g.expand(g.pick(PARTS["long_name"]), {"first": first, "second": g.word(sex)})
        return Person(name, name, pronoun, "named", short=first)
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


def _described(g: Grammar) -> Thing:
    """A compound, a measure of something, a labelled thing, or somebody's."""
    style = g.pick(["plain"] * 4 + ["compound", "compound", "measure", "label", "owned"])
    if style == "label":
        noun, label = g.word("labelled"), g.part("serial")
        noun = g.pick([noun, noun.capitalize()])
        return Thing(f"{noun} {label}", f"{noun} {label}", near_miss=f"{noun} {label}4")
    name = g.word(g.pick(["gear", "gear", "foods", "texts", "clothes"]))
    if style == "owned":
        owner, other = (g.word(sex) for sex in g.random.sample(["women", "men"], 2))
        return Thing(name, f"{owner}'s {name}", near_miss=f"{other}'s {name}")
    name = name if style == "plain" else g.part(f"thing_{style}")
    return Thing(name, f"the {name}")


def thing(g: Grammar, noun: str = "") -> Thing:
    kind = "things" if noun else g.pick(["things"] * 10 + ["plurals", "masses"])
    if not noun and g.chance(0.04):
        return numbered(g)
    if not noun and kind == "things" and g.chance(0.45):
        return _described(g)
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
        name = (item.name if "'s " in item.phrase else bare(item.phrase)).lower()
        if not any(name in each or each in name for each in kept):
            kept[name] = item
    return list(kept.values())


def _shorten(everything: list[Entity | Place]) -> None:
    """Allows a short name only where it fits nothing else in the story."""
    words = " ".join(each.phrase.replace("'s", "") for each in everything).lower().split()
    for each in everything:
        if isinstance(each, Thing):
            shortened(each)
        if isinstance(each, Entity) and each.short and words.count(bare(each.short).lower()) > 1:
            each.short = ""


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
    if g.chance(0.1):
        people[-1] = speaker(g.pick(["I", "I", "I", "we"]))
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
    _shorten(everything)
    world.spots = [spot for spot in spots if spot in everything]
    return world if world.things and len(world.places) > 2 else cast(g, plot, length)
