"""Times that only ever increase, so that the order of sentences is the order of events."""

from collections.abc import Iterator

from .grammar import PARTS, Grammar

STYLES = ["clock", "clock", "twelve", "twelve", "day", "day", "date", "year", "daypart", "stamp"]


def times(g: Grammar, style: str) -> Iterator[tuple[str, str]]:
    """Yields a phrase, and the part of it that answers "when" (empty if none does)."""
    step = g.random.randrange
    if style in ("day", "daypart"):
        for text in PARTS[style][step(3) :]:
            if g.chance(0.75):
                text = g.expand(text, {})
                yield (f"on {text}", text) if style == "day" else (text, "")
    elif style == "date":
        month, shape = g.part("month"), g.pick(["{d} {m}", "{m} {d}", "{m} {d}th"])
        for day in range(step(4, 9), 21, step(1, 4)):
            text = shape.format(d=day, m=month)
            yield f"on {text}", text
    elif style == "year":
        for year in range(step(1950, 2015), 2025, step(1, 5)):
            yield f"in {year}", str(year)
    elif style == "twelve":
        am, pm = g.pick([(" am", " pm"), ("am", "pm"), (" AM", " PM"), (" o'clock", " o'clock")])
        for hour in range(step(6, 14), 23, step(1, 3)):
            text = f"{(hour - 1) % 12 + 1}{am if hour < 12 else pm}"
            yield f"{g.pick(['at', 'at', 'around'])} {text}", text
    else:
        minute, date = step(360, 800), f"20{step(15, 27)}-{step(1, 13):02}-{step(1, 29):02}"
        shape = g.pick(["{t}", "{t} -", "[{t}]", "{d} {t}", "{d} {t}:", "{d}:"])
        while (minute := minute + 5 * step(1, 14)) < 1440:
            text = f"{minute // 60}:{minute % 60:02}"
            if style == "stamp":
                yield shape.format(d=date, t=text.zfill(5)), ""
            else:
                yield f"at {text}", text
