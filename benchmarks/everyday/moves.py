"""Stories of people and parcels that go from place to place."""

from typing import NamedTuple

from .writer import STORY_LENGTHS, Person, Question, Writer, place_slots


class _Visit(NamedTuple):
    at: str
    supporting: tuple[int, ...]

    @property
    def place(self) -> str:
        return place_slots(self.at)["place"]


def tell(writer: Writer) -> tuple[list[str], list[Question]]:
    """Returns a story, and the questions that could be asked about it."""
    draw = writer.random
    (setting,) = draw.choices(["rooms", "town", "cities", "depots"], [4, 3, 2, 1])
    is_log = setting == "depots"
    *cast, stranger = _parcels(writer) if is_log else writer.people(draw.randint(2, 4))
    places = writer.words(setting, 4 if is_log else 6)
    if setting == "town" and writer.chance(0.5):
        places[0] = "at home"

    story: list[str] = []
    visits: dict[Person, list[_Visit]] = {person: [] for person in [*cast, stranger]}
    subject = None  # Whom a pronoun would mean.
    for index in range(draw.choice(STORY_LENGTHS)):
        person, other = draw.choice(cast), draw.choice(cast)
        past = visits[person]
        taken = {visit.at for visit in past[-1:] + visits[other][-1:]}
        others = [at for at in places if at not in taken]
        by_pronoun = person == subject and writer.chance(0.6)
        who = person.pronoun if by_pronoun else person.name
        supporting = (index - 1, index) if by_pronoun else (index,)
        subject = None if by_pronoun else person
        if not is_log and index and writer.chance(0.17):
            event = "scenery" if is_log or writer.chance(0.3) else "aside"
            story.append(writer.say(event, who=who))
            subject = None if event == "scenery" else subject
            continue

        at = others.pop(draw.randrange(len(others)))
        slots = {"who": who, **place_slots(at)}
        if writer.chance(0.17):
            story.append(writer.say("no_move_depots" if is_log else "no_move", **slots))
            continue
        if writer.chance(0.15):
            # The place that is left is named again here, so this sentence is its evidence.
            origin = _Visit(past.pop().at if past else draw.choice(others), supporting)
            past.append(origin)
            sentence = writer.say("move_from", old=origin.place, **slots)
        elif is_log:
            sentence = writer.say("move_depots", **slots)
        elif other != person and not by_pronoun and writer.chance(0.15):
            sentence = writer.say("together", other=other.name, **slots)
            visits[other].append(_Visit(at, supporting))
            subject = None
        elif not past and writer.chance(0.15):
            sentence = writer.say("first_place", **slots)
        else:
            sentence = writer.say(draw.choice(["move", f"move_{setting}"]), **slots)
        is_past_tense = not {"is", "has", "goes", "after"} & set(sentence.split())
        if index and past and is_past_tense and writer.chance(0.4):
            sentence = f"{writer.say('later')} {sentence}"
        past.append(_Visit(at, supporting))
        story.append(sentence)
    return story, _questions(writer, visits, places, is_log)


def _parcels(writer: Writer) -> list[Person]:
    style = writer.random.choice(["PKG-{}", "parcel {}", "order #{}", "container TX{}", "SH{}-B"])
    first = writer.random.randint(100, 90000)
    return [Person(style.format(first + step), "it") for step in writer.random.sample(range(30), 4)]


def _questions(
    writer: Writer, visits: dict[Person, list[_Visit]], places: list[str], is_log: bool
) -> list[Question]:
    questions = []

    def ask(kind: str, at: str, answer: str, supporting: tuple[int, ...], weight: float) -> None:
        text = writer.say(kind, who=person.name, **place_slots(at))
        questions.append(Question(text, answer, supporting, weight))

    for person, past in visits.items():
        if not past:
            questions.append(Question(writer.say("where", who=person.name)))
            continue
        now = past[-1]
        ask("where", now.at, now.place, now.supporting, 3 + 2 * len(past))
        ask("is_at", now.at, "yes", now.supporting, 0.9)
        elsewhere = [visit.at for visit in past if visit.at != now.at]
        elsewhere = elsewhere or [at for at in places if at != now.at]
        ask("is_at", writer.random.choice(elsewhere), "no", now.supporting, 0.9)
        if not is_log and sum(bool(v) and v[-1].at == now.at for v in visits.values()) == 1:
            # The name is in the first of the sentences, where the second has a pronoun.
            ask("who_is_at", now.at, person.name, now.supporting[::-1], 1)
        if len(past) == 1 and now.place != "home":
            ask("before", now.at, "", (), 0.2)
        # "Before the garage" has one meaning only for somebody who was there once.
        route = [visit.place for visit in past]
        for earlier, later in zip(past, past[1:], strict=False):
            if all(at != "home" and route.count(at) == 1 for at in (earlier.place, later.place)):
                ask("before", later.at, earlier.place, _ending_with(earlier, later), 1)
                ask("after", earlier.at, later.place, _ending_with(later, earlier), 0.5)
    return questions


def _ending_with(answer: _Visit, other: _Visit) -> tuple[int, ...]:
    last = answer.supporting[-1]
    return (*sorted({*other.supporting, *answer.supporting} - {last}), last)
