"""Draws one person, thing or place of a named kind for a draft."""

from . import cast
from .grammar import Grammar
from .world import Entity, Person, Place, Thing

_SETTINGS = ("house", "town", "workplace", "site", "country", "city", "depots")
_PEOPLE = ["first"] * 11 + ["full", "full", "long", "title", "title", "title"] + ["role"] * 5


def _person(g: Grammar) -> Person:
    drawn = cast.person(g, g.pick(_PEOPLE))
    if drawn.kind == "named" and g.chance(0.05):
        drawn.intro = g.expand(
            g.phrasing("introduced"), {"name": drawn.name, "job": g.word("jobs")}
        )
    elif drawn.phrase.startswith("the ") and g.chance(0.3):
        drawn.intro = cast.indefinite(drawn.name)
    return drawn


def draw(g: Grammar, kind: str) -> Entity | Place:
    """`kind` is a setting, one of the kinds below, or the name of a list of nouns."""
    if kind == "person":
        return _person(g)
    if kind == "role":
        name = g.word("jobs")
        return Person(name, f"the {name}", g.pick(["he", "she"]), "role", gender_shown=False)
    if kind == "body":
        phrase = g.part("body")
        return Person(cast.bare(phrase), phrase, "they", "body")
    if kind == "spot" or kind in _SETTINGS:
        while True:
            drawn = cast.place(g, g.pick(["spots", "home_spots"]) if kind == "spot" else kind)
            if not drawn.adverb:
                return drawn
    if kind == "thing":
        return cast.shortened(cast.thing(g))
    if kind in ("time", "blades", "cloths", "tools"):
        at = g.part("time") if kind == "time" else f"with {cast.indefinite(g.word(kind))}"
        name = at.split(" ", 2)[2] if kind != "time" else at.removeprefix("on ")
        name = name.removeprefix("at ").removeprefix("in ")
        return Place(name, name, at, at, kind)
    name = g.word(kind)
    if kind in ("clothes", "vehicles", "fixtures") and g.chance(0.25):
        name = f"{g.pick([g.part('hue'), 'old', 'new'])} {name}"
    return cast.shortened(Thing(name, f"the {name}", kind="thing" if kind != "animals" else kind))
