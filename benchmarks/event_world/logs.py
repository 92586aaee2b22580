"""Long logs in which every sentence is an event, with questions about the final state."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from . import cast
from .grammar import Grammar
from .narrator import capitalized
from .verbs import inflect
from .world import Place

_STAMPS = ["", "", "%Y-%m-%d %H:%M ", "[%Y-%m-%d %H:%M] ", "%d %b %H:%M - ", "On %d %B at %H:%M, "]
_FIELDS = {name: f"{{{name}}}" for name in ("S", "B", "T", "t", "P", "atP", "toP")}
_ABSENT_SHARE = 0.15


@dataclass(eq=False)
class _Item:
    name: str
    phrase: str
    holder: "_Item | None" = None
    place: Place | None = None
    held_since: int = -1
    placed: tuple[int, ...] = ()


def _namesakes(g: Grammar, count: int, kind: str) -> list[_Item]:
    """Returns names of two words, each of which other names have too."""
    heads, tails = {}, {}
    while min(len(heads), len(tails)) ** 2 < 1.5 * count:
        if kind == "people":
            words = cast.person(g, "full").name.split()
        else:
            words = f"{g.part(g.pick(['hue', 'quality']))} {g.word('things')}".split()
        if len(words) == 2:
            heads[words[0]] = tails[words[1]] = None
    names = g.random.sample([f"{head} {tail}" for head in heads for tail in tails], count)
    return [_Item(name, name if kind == "people" else f"the {name}") for name in names]


def _unique(g: Grammar, count: int, kind: str) -> list[_Item]:
    found: dict[str, _Item] = {}
    prefix, ids = g.word("prefixes"), kind == "parcels" or (kind == "things" and g.chance(0.2))
    noun = g.pick(["", "", g.part("freight_noun") + " "])
    tries = 0
    while len(found) < count:
        tries += 1
        if kind == "people":
            name = phrase = cast.person(g, "first" if count < 25 else "full").name
            if tries > 20 * count:
                name = phrase = f"{name}-{g.word('surnames')}"
        elif ids or tries > 3 * count + 20:
            name = f"{prefix}-{g.random.randrange(10000, max(100000, 20 * count))}"
            phrase = noun + name
        else:
            # Either all have an adjective or none has, so that no name is part of another.
            name = g.word("things")
            if " " in name:
                tries -= 1
                continue
            if count > 20:
                name = f"{g.part(g.pick(['hue', 'quality']))} {name}"
            phrase = f"the {name}"
        found.setdefault(name, _Item(name, phrase))
    return list(found.values())


class Log:
    def __init__(self, g: Grammar, things: int, style: str) -> None:
        self.g, self.style = g, style
        self.sentences: list[str] = []
        # A short log has by design what a long one has by chance.
        draw = _namesakes if style == "people" and things < 20 and g.chance(0.6) else _unique
        self.people = draw(g, max(3, things // 5), "people")
        items = draw(g, things + max(5, things // 5), "things" if style == "people" else style)
        g.random.shuffle(items)
        self.things, self._absent = items[:things], items[things:]
        kind = "depots" if style == "parcels" else g.pick(["house", "workplace", "town"])
        drawn = [cast.place(g, kind) for _ in range(min(60, 12 + things // 10))]
        self.places = list({p.name: p for p in drawn if not p.adverb}.values())
        self._pools: dict[str, list[str]] = {}
        self._stamp = g.pick(_STAMPS) if style == "parcels" else ""
        self._time = datetime(2024, 1, 1) + timedelta(days=g.random.randrange(60))

    def step(self) -> None:
        if self.style == "parcels":
            self._parcel_event()
        else:
            self._people_event()

    def questions(self, count: int) -> list[dict[str, Any]]:
        g, found = self.g, []
        placed = [t for t in self.things if self._whereabouts(t)[0]]
        held = [t for t in self.things if t.holder]
        for _ in range(count):
            where = bool(placed) and (not held or g.chance(0.6))
            if g.chance(_ABSENT_SHARE) or not (placed or held):
                thing, task, answer, supporting = g.pick(self._absent), "log-absent", "", ()
            elif where:
                thing, task = g.pick(placed), "log-where"
                answer, supporting = self._whereabouts(thing)
            else:
                thing, task = g.pick(held), "log-who"
                answer, supporting = thing.holder.name, (thing.held_since,)
            text = g.say("log_where" if where else "log_who", {"S": thing.phrase})
            found.append(
                {
                    "question": capitalized(text) + "?",
                    "answer": answer,
                    "answerable": bool(answer),
                    "supporting": sorted(set(supporting)),
                    "task": task,
                }
            )
        return found

    def _whereabouts(self, thing: _Item) -> tuple[str, tuple[int, ...]]:
        if not thing.holder:
            return (thing.place.name, thing.placed) if thing.place else ("", ())
        if not thing.holder.place:
            return "", ()
        return thing.holder.place.name, (thing.held_since, *thing.holder.placed)

    def _parcel_event(self) -> None:
        g, now = self.g, len(self.sentences)
        parcel = g.pick(self.things)
        if parcel.place and g.chance(0.35):
            parcel.holder, parcel.place, parcel.held_since = g.pick(self.people), None, now
            self._write("log_courier", parcel, B=parcel.holder.phrase)
        else:
            parcel.holder, parcel.place, parcel.placed = None, g.pick(self.places), (now,)
            self._write("log_scan", parcel, parcel.place)

    def _people_event(self) -> None:
        g, now = self.g, len(self.sentences)
        thing, a = g.pick(self.things), g.pick(self.people)
        if g.chance(0.25) or not a.place:
            self._go(thing.holder or a, g.pick(self.places))
        elif not thing.holder:
            if thing.place and thing.place is not a.place:
                a = self._somebody_at(thing.place, None)
            if a:
                thing.holder, thing.held_since = a, now
                self._write("log_take", a, T=thing.phrase, t=thing.phrase)
        elif g.chance(0.5):
            a = thing.holder
            thing.holder, thing.place, thing.placed = None, a.place, (*a.placed, now)
            self._write("log_drop", a, T=thing.phrase, t=thing.phrase)
        elif b := self._somebody_at(thing.holder.place, thing.holder):
            self._write("log_give", thing.holder, B=b.phrase, T=thing.phrase, t=thing.phrase)
            thing.holder, thing.held_since = b, now

    def _somebody_at(self, place: Place, besides: _Item | None) -> _Item | None:
        """Finds somebody there in a bounded number of tries, or else sends somebody there."""
        for _ in range(40):
            a = self.g.pick(self.people)
            if a.place is place and a is not besides:
                return a
        if a is not besides:
            self._go(a, place)
        return None

    def _go(self, a: _Item, place: Place) -> None:
        if a.place is not place:
            a.place, a.placed = place, (len(self.sentences),)
            self._write("log_go", a, place)

    def _write(self, key: str, subject: _Item, place: Place | None = None, **names: str) -> None:
        pool = self._pools.setdefault(key, [])
        # Reusing expanded phrasings is several times faster than expanding each anew.
        if len(pool) < 300:
            pool.append(inflect(self.g.say(key, _FIELDS), "past"))
            form = pool[-1]
        else:
            form = self.g.pick(pool)
        if place:
            names |= {"P": place.phrase, "atP": place.at, "toP": place.to}
        text = form.format(S=subject.phrase, **names) + "."
        if self._stamp:
            self._time += timedelta(minutes=1 + len(text) % 3)
        stamp = self._time.strftime(self._stamp) if self._stamp else ""
        self.sentences.append(stamp + (text if stamp.endswith(", ") else capitalized(text)))
