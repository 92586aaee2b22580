"""HotpotQA's JSON, which 2WikiMultiHopQA shares: a question about several titled paragraphs."""

import unicodedata
from typing import Any

from keras_dmn.data.readers.source import Source
from keras_dmn.data.records import Record, error_at, to_record
from keras_dmn.data.values import whole_number
from keras_dmn.errors import DataError

_CONTEXT_RULE = '"context" must be a list of pairs, each a title and a list of sentences.'
_FACTS_RULE = '"supporting_facts" must be a list of pairs, each a title and a number from 0.'


def is_example(row: dict[str, Any]) -> bool:
    context = row.get("context")
    has_pairs = isinstance(context, list) and any(isinstance(item, list) for item in context)
    return has_pairs or isinstance(context, dict) or "supporting_facts" in row


def record(row: dict[str, Any], place: str, source: Source) -> Record:
    if (name := row.get("_id", row.get("id"))) is not None:
        place = f"{place} (id {name!s:.60})"
    try:
        paragraphs = _paragraphs(row.get("context"))
        supporting = _supporting(row.get("supporting_facts") or [], paragraphs, source)
    except DataError as error:
        raise error_at(place, error) from None
    example = {name: row.get(name) for name in ("question", "answer", "answerable", "task")} | {
        "story": [sentence.strip() for _, sentences in paragraphs for sentence in sentences],
        "sentence_headings": [title for title, sentences in paragraphs for _ in sentences],
        "sentence_paragraphs": [
            n for n, (_, sentences) in enumerate(paragraphs) for _ in sentences
        ],
        "supporting": supporting,
    }
    return to_record(example, place, source.task, source.options.question)


def _paragraphs(context: Any) -> list[tuple[str, list[str]]]:
    paragraphs = _pairs(context, "sentences", _CONTEXT_RULE)
    for _, sentences in paragraphs:
        if not isinstance(sentences, list) or not all(isinstance(s, str) for s in sentences):
            raise DataError(f"{_CONTEXT_RULE} Received: {sentences!r:.60}")
    return paragraphs


def _supporting(facts: Any, paragraphs: list[tuple[str, list[str]]], source: Source) -> list[int]:
    """Turns titles and numbers within paragraphs into places in the whole story."""
    story = [(title, n, text) for title, texts in paragraphs for n, text in enumerate(texts)]
    supporting = []
    for title, written in _pairs(facts, "sent_id", _FACTS_RULE):
        if (number := whole_number(written)) is None:
            raise DataError(f"{_FACTS_RULE} Received: {[title, written]!r:.60}")
        titles = {t for t, _ in paragraphs if t == title} or {
            t for t, _ in paragraphs if _folded(t) == _folded(title)
        }
        places = [place for place, (t, n, _) in enumerate(story) if n == number and t in titles]
        if not places:
            source.note("supporting facts that name no sentence of their context are passed over.")
        elif len({story[place][2] for place in places}) > 1:
            source.note("where paragraphs share a title, supporting facts go to the first.")
        supporting += places[:1]
    return list(dict.fromkeys(supporting))


def _folded(title: str) -> str:
    """A title that is typed twice may differ in its case, its spaces or a final full stop."""
    return "".join(unicodedata.normalize("NFKC", title).casefold().split()).rstrip(".")


def _pairs(value: Any, second: str, rule: str) -> list[tuple[str, Any]]:
    """Takes a list of titled pairs, or the two columns in which Hugging Face exports them."""
    pairs = value
    if isinstance(value, dict):
        titles, items = value.get("title"), value.get(second)
        if isinstance(titles, list) and isinstance(items, list) and len(titles) == len(items):
            pairs = list(map(list, zip(titles, items, strict=True)))
    for pair in pairs if isinstance(pairs, list) else [None]:
        if not (isinstance(pair, list) and len(pair) == 2 and isinstance(pair[0], str | None)):
            raise DataError(f"{rule} Received: {pair or value!r:.60}")
    return [(title or "", item) for title, item in pairs]
