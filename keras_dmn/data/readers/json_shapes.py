"""Tells by its keys what a JSON object holds: our own example, SQuAD's or HotpotQA's."""

from collections.abc import Iterator
from typing import Any

from keras_dmn.data.readers import hotpotqa, squad
from keras_dmn.data.readers.source import Source
from keras_dmn.data.records import Record, has_story, to_record


def records_in(value: Any, place: str, source: Source) -> Iterator[Record]:
    columns = source.options.columns or {}
    if not isinstance(value, dict) or has_story(value, columns):
        pass  # It is ours, whatever else it holds, or `to_record` says what is wrong with it.
    elif isinstance(value.get("data"), list):
        return records_in_list(value["data"], place, source)
    elif "paragraphs" in value:
        return squad.article_records(value, place, source)
    elif "qas" in value:
        return squad.paragraph_records(value, place, source)
    elif hotpotqa.is_example(value):
        return iter([hotpotqa.record(value, place, source)])
    elif squad.is_flat_example(value):
        return iter([squad.record(value, value["context"], place, source)])
    return iter([to_record(value, place, source.task, source.options.question, columns)])


def records_in_list(values: list[Any], place: str, source: Source) -> Iterator[Record]:
    for number, value in enumerate(values, 1):
        kind = "article" if isinstance(value, dict) and "paragraphs" in value else "example"
        yield from records_in(value, f"{place}, {kind} {number}", source)
