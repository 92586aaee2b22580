"""Stories of things that are taken, given, lent, carried about and put down."""

from dataclasses import dataclass

from .writer import STORY_LENGTHS, Person, Question, Writer, place_slots


@dataclass
class _Thing:
    name: str
    holder: Person | None = None
    giver: Person | None = None
    is_lent: bool = False
    got: tuple[int, ...] = ()  # The sentences that say who holds it.
    at: str = ""  # Empty while the story does not say.
    placed: tuple[int, ...] = ()  # The sentences that say where it is.


def tell(writer: Writer) -> tuple[list[str], list[Question]]:
    """Returns a story, and the questions that could be asked about it."""
    draw = writer.random
    cast = writer.people(3)
    *things, absent = (_Thing(f"the {name}") for name in writer.words("things", draw.randint(2, 3)))
    setting = draw.choice(["rooms", "town"])
    story: list[str] = []
    located = set()  # The people whose whereabouts the story tells or hints at.
    named = None  # The thing that "it" would mean.
    for index in range(draw.choice(STORY_LENGTHS)):
        thing = draw.choice(things)
        person = thing.holder or draw.choice(cast)
        other = draw.choice([each for each in cast if each != person])
        it = "it" if named is thing and writer.chance(0.6) else thing.name
        slots = {"who": person.name, "other": other.name, "thing": thing.name, "it": it}
        event = _next_event(writer, thing) if index else "take"
        if event == "give_back" and thing.giver:
            other, slots["other"] = thing.giver, thing.giver.name
        if event in ("move", "put"):
            slots |= place_slots(writer.word(setting if event == "move" else "spots"))
            located.add(person)
        # A story may begin with a gift, without saying how the giver came by the thing.
        if event == "take" and not thing.got and writer.chance(0.4):
            event = draw.choice(["give", "lend"])
        story.append(writer.say(event, **slots))
        named = thing if thing.name in story[-1] else None
        here = (index,) if named else (index - 1, index)

        if event in ("take", "give", "lend", "give_back"):
            if thing.at or located & {person, other}:
                located |= {person, other}
            thing.holder, thing.giver = (person, None) if event == "take" else (other, person)
            thing.is_lent, thing.got, thing.at = event == "lend", here, ""
        elif event == "move":
            for carried in things:
                if carried.holder == person:
                    carried.at, carried.placed = slots["at"], (*carried.got, index)
        elif event == "put":
            thing.holder, thing.at, thing.placed = None, slots["at"], here
        elif event == "drop":
            moved = thing.placed[-1]
            thing.holder, thing.placed = None, (*(i for i in here if i != moved), moved)

    questions = [Question(writer.say("where", who=p.name)) for p in cast if p not in located]
    for thing in [*things, absent]:
        questions += _questions(writer, thing, things, cast)
    return story, questions


def _next_event(writer: Writer, thing: _Thing) -> str:
    if thing.holder is None:
        weights = {"take": 2 if thing.got else 8, "move": 2, "aside": 1, "scenery": 1}
    else:
        weights = {"give": 3, "lend": 2, "move": 5, "put": 2, "no_give": 2, "scenery": 1}
        weights |= {"give_back": 8 * thing.is_lent, "drop": 4 * bool(thing.at)}
    return writer.random.choices(list(weights), list(weights.values()))[0]


def _questions(
    writer: Writer, thing: _Thing, things: list[_Thing], cast: list[Person]
) -> list[Question]:
    where, who_has = writer.say("where", who=thing.name), writer.say("who_has", thing=thing.name)
    if not thing.got:
        return [Question(where), Question(who_has, weight=2)]
    questions = []
    if thing.at:
        questions.append(Question(where, place_slots(thing.at)["place"], thing.placed, 8))
    if thing.holder:
        slots = {"who": thing.holder.name, "thing": thing.name}
        other = thing.giver or writer.random.choice([p for p in cast if p != thing.holder])
        questions += [
            Question(who_has, thing.holder.name, thing.got, 5),
            Question(writer.say("has", **slots), "yes", thing.got, 0.8),
            Question(writer.say("has", who=other.name, thing=thing.name), "no", thing.got, 0.8),
        ]
        if thing.giver:
            questions.append(Question(writer.say("from_whom", **slots), other.name, thing.got))
        if sum(each.holder == thing.holder for each in things) == 1:
            # The thing is named in the first of the sentences, where the second has "it".
            questions.append(Question(writer.say("what_has", **slots), thing.name, thing.got[::-1]))
    return questions
