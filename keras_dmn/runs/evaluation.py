"""Scores a model's answers task by task."""

import dataclasses
import importlib.util
import logging
import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from keras_dmn.data.chunks import Chunk
from keras_dmn.errors import how_to_install
from keras_dmn.explain.answer import Answer
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.preprocessing.batching import natural_order
from keras_dmn.text import overlap, tokenizer

_TRUTHS = {"yes": "true", "no": "false"}
_LONGEST_LABEL = 5  # Tokens, in an answer without spaces.


@dataclasses.dataclass(frozen=True)
class Outcome:
    """An answer beside the right one. `counts` has the parts and the wholes of `_SHARES`."""

    place: str
    task: str
    answer: Answer
    expected: str
    supporting: list[int]
    counts: Counter[str]

    def to_dict(self) -> dict[str, Any]:
        return {
            "place": self.place,
            "task": self.task,
            "question": self.answer.question,
            "expected": self.expected,
            "supporting": self.supporting,
        } | self.answer.to_dict()


_SHARES = {
    "accuracy": ("right", "examples"),
    "token_accuracy": ("right_tags", "tags"),
    "supporting_found": ("found", "supporting"),
    "exact_match": ("exact_match", "texts"),
    "f1": ("f1", "texts"),
    "evidence_f1": ("evidence_f1", "supported"),
}


def report(model: MemoryNetwork, examples: Any) -> dict[str, Any]:
    """Scores a model task by task and lists its wrong answers, as `keras-dmn evaluate` does.

    Args:
        model: The model to score.
        examples: Raw examples with their answers, in any form that `fit` takes.

    Returns:
        A dict with what `evaluate --json` prints: the number of `examples`, the `accuracy`, any
        other scores that the data allows, and under `tasks` the same for each task. Under `errors`
        it has a dict for each wrong answer, with its `place`, `task`, `question`, `expected` and
        `supporting`, and the keys of `Answer.to_dict`.

    Example:

    ```python
    import keras_dmn

    test = [{"story": "Ada ran to the barn.", "question": "Where is Ada?", "answer": "barn"}]
    model = keras_dmn.DMNPlus(keras_dmn.Preprocessor(["attic"]), units=8, passes=1)
    report = keras_dmn.report(model, test)
    for error in report["errors"]:
        print(error["place"], error["expected"], error["answer"])
    ```
    """
    errors: list[dict[str, Any]] = []
    scores = score_by_task(model, examples, lambda outcome: errors.append(outcome.to_dict()))
    return scores | {"errors": errors}


def score_by_task(
    model: MemoryNetwork, examples: Any, on_error: Callable[[Outcome], Any] = lambda _: None
) -> dict[str, Any]:
    """Returns the number of `examples` and the `accuracy`, in all and for each of `tasks`.

    Tags add `token_accuracy`, and other answers `exact_match` and `f1`. Answers that are sentences
    also add `chrf` and `bleu`. Supporting facts add `evidence_f1`, and `supporting_found`, which is
    the share of them that had the most attention in some pass. All but `chrf` and `bleu` run from
    0 to 1.
    """
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    texts: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for chunk in model.make_encoder().read(examples, require_answers=True):
        model.answer_kind.check(chunk, is_training=False)
        for outcome in _outcomes(model, chunk):
            counts[outcome.task].update(outcome.counts)
            texts[outcome.task].append((outcome.answer.text, outcome.expected))
            if not outcome.counts["right"]:
                on_error(outcome)
    tasks = {task: _scores(counts[task], texts[task]) for task in sorted(counts, key=natural_order)}
    if len(tasks) == 1:
        return next(iter(tasks.values())) | {"tasks": tasks}
    return _scores(sum(counts.values(), Counter()), []) | {"tasks": tasks}


def _scores(counts: Counter[str], texts: list[tuple[str, str]]) -> dict[str, Any]:
    scores: dict[str, Any] = {"examples": counts["examples"]}
    scores |= {
        k: counts[part] / counts[whole] for k, (part, whole) in _SHARES.items() if counts[whole]
    }
    are_labels = len({expected for _, expected in texts}) <= len(texts) / 4  # They repeat.
    if are_labels or counts["sentences"] <= counts["examples"] / 2:
        return scores
    if not importlib.util.find_spec("sacrebleu"):
        advice = how_to_install("translate")
        logging.getLogger("keras_dmn").info(f"chrF and BLEU need sacrebleu. {advice}")
        return scores
    from sacrebleu.metrics import BLEU, CHRF

    said, expected = zip(*texts, strict=True)
    metrics = {"chrf": CHRF(), "bleu": BLEU(force=True)}
    return scores | {
        k: metric.corpus_score(said, [expected]).score for k, metric in metrics.items()
    }


def _outcomes(model: MemoryNetwork, chunk: Chunk) -> Iterator[Outcome]:
    answers = model.answerer().answer_chunk(chunk, model.recipe.answer_batch_size)
    answers = list(map(_as_labelled, answers, chunk.columns["answer"].numpy()))
    texts, is_tagged = tf.constant([answer.text for answer in answers]), chunk.is_tagged
    said, wanted = _folded(tokenizer.tokens(texts)), _folded(chunk.words.answer)
    others = chunk.columns["other_answers"]
    other_tokens = tokenizer.tokens(others.values)
    also_wanted = _folded(others.with_values(other_tokens))
    others = others.to_list()
    said_tags = _folded(tf.strings.split(texts)) if is_tagged.any() else said
    word_counts = chunk.words.story.row_lengths(axis=2).to_list()
    columns = (chunk.columns[name].numpy() for name in ("task", "answer"))
    rows = zip(answers, *columns, chunk.columns["supporting"].to_list(), strict=True)
    for row, (answer, task, expected, supporting) in enumerate(rows):
        task, expected = (text.decode(errors="replace") for text in (task, expected))
        counts: Any = Counter(examples=1, right=int(said[row] in [wanted[row], *also_wanted[row]]))
        if is_tagged[row]:
            unread = sum(word_counts[row][: answer.dropped_sentences])
            counts["right"] = int(said_tags[row] == wanted[row])
            counts["right_tags"] = sum(map(operator.eq, said_tags[row], wanted[row][unread:]))
            counts["tags"] = len(wanted[row])
        else:
            is_sentence = " " in expected or len(wanted[row]) > _LONGEST_LABEL
            counts["sentences"] = int(is_sentence and model.answer_kind.writes_text)
            counts["texts"] = 1
            right = [text for text in (expected, *map(bytes.decode, others[row])) if text]
            counts["exact_match"] = overlap.exact_match(answer.text, right)
            counts["f1"] = overlap.f1(answer.text, right)
        if supporting:
            counts.update(supported=1, evidence_f1=overlap.set_f1(answer.evidence, supporting))
            picked = _picked(answer)
            counts.update(found=len(picked & set(supporting)), supporting=len(set(supporting)))
        yield Outcome(chunk.places[row], task, answer, expected, supporting, counts)


def _as_labelled(answer: Answer, expected: bytes) -> Answer:
    """Where a label is JSON's true or false, a reader's "yes" or "no" means the same."""
    if expected in (b"true", b"false") and answer.text in _TRUTHS:
        return dataclasses.replace(answer, text=_TRUTHS[answer.text])
    return answer


def _folded(tokens: tf.RaggedTensor) -> list[Any]:
    return tokens.with_flat_values(tokenizer.fold(tokens.flat_values)).to_list()


def _picked(answer: Answer) -> set[int]:
    """Returns the story's sentences that had the most attention in a pass that read anything."""
    tops = answer.attention[answer.attention.max(1) > 0].argmax(1)
    return {answer.places[top] for top in tops}
