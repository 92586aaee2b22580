"""Measures a ProseDMN on real documents, beside BM25 with the same reader and the reader alone.

Each row is added to a file of JSON Lines as soon as it is done.
"""

import argparse
import inspect
import json
from pathlib import Path

from keras_dmn_cli import environment

environment.tune_process(for_reader=True)

import numpy as np  # noqa: E402  The environment has to come first.
from everyday import everyday_examples  # noqa: E402
from prose_baselines import bm25, excerpt, split, token_counts, within_budget  # noqa: E402
from prose_data import in_documents, read, sample, without_headings  # noqa: E402

import keras_dmn  # noqa: E402
from keras_dmn.preprocessing.answer_places import find_answers  # noqa: E402
from keras_dmn.pretrained import find_reader  # noqa: E402
from keras_dmn.text import overlap  # noqa: E402

# How many questions the model answers, and how many of those BM25 and the reader alone answer too.
ROWS = {
    "hotpotqa": (1000, 200, 60),
    "hotpotqa-no-headings": (500, 0, 0),
    "squad2": (3634, 500, 500),
    "2wiki": (175, 175, 30),
    "boolq": (600, 200, 200),
    "everyday": (300, 0, 0),
}


def percent(values):
    return round(100 * float(np.mean(values)), 1)


def scores(examples, answers):
    right = [
        [text for text in (e["answer"], *e.get("other_answers", ())) if text] for e in examples
    ]
    said = [answer.text for answer in answers]
    f1 = np.array(list(map(overlap.f1, said, right)))
    is_sure = np.array([answer.confidence > 0.9 for answer in answers])
    return {
        "questions": len(examples),
        "f1": percent(f1),
        "exact_match": percent(list(map(overlap.exact_match, said, right))),
        "declined": percent([not answer.answerable for answer in answers]),
        "confident": percent(is_sure),
        "confident_and_wrong": percent(f1[is_sure] < 0.5) if is_sure.any() else None,
    }


def evidence_f1(examples, found):
    return percent(
        [overlap.set_f1(f, e["supporting"]) for f, e in zip(found, examples, strict=True)]
    )


def best_two(examples):
    """Two is the number of sentences that gives BM25 its best F1 on the validation questions."""
    return [np.argsort(-bm25(example), kind="stable")[:2].tolist() for example in examples]


def questions(data, row, part):
    if row == "everyday":
        return everyday_examples(ROWS[row][0], seed=2, held_out=True)
    examples = sample(read(data, row.removesuffix("-no-headings"), part), ROWS[row][0])
    return list(map(without_headings, examples)) if row.endswith("-no-headings") else examples


def tokenizer_of(model):
    """A model that has no reader yet is measured by the default one's tokens."""
    settings = model.get_config()
    name = settings["reader"] or inspect.signature(keras_dmn.ProseDMN).parameters["reader"].default
    return find_reader(name, settings["reader_revision"]).tokenizer()


def answer_row(model, examples, bm25_count, alone_count):
    examples = list(split(model.make_encoder(), examples))
    answers = list(model.answer_all(examples))
    result = {"model": scores(examples, answers)}
    if examples[0]["task"].startswith(("hotpotqa", "2wiki")):
        result["evidence_f1"] = evidence_f1(examples, [answer.evidence for answer in answers])
        result["bm25_evidence_f1"] = evidence_f1(examples, best_two(examples))
    if not bm25_count:
        return result

    settings = model.get_config()
    lengths = token_counts(
        tokenizer_of(model),
        examples[:bm25_count],
    )
    passages = {
        "bm25": [
            within_budget(bm25(example), own, settings["passage_tokens"])
            for example, own in zip(examples, lengths, strict=False)
        ],
        "reader_alone": [list(range(len(e["story"]))) for e in examples[:alone_count]],
    }
    reads_all = model.grown(None, passage_tokens=10**6)
    for name, chosen in passages.items():
        # The same passage gets the same answer, so only the others are read.
        new = [n for n, places in enumerate(chosen) if places != answers[n].places]
        found = reads_all.answer_all([excerpt(examples[n], chosen[n]) for n in new]) if new else []
        theirs = dict(enumerate(answers[: len(chosen)])) | dict(zip(new, found, strict=True))
        result[name] = scores(examples[: len(chosen)], list(theirs.values()))
        result[f"model_on_{name}s_questions"] = scores(
            examples[: len(chosen)], answers[: len(chosen)]
        )
    return result


def reach_row(model, examples):
    """How often the sentence in which the answer starts is among those that go to the reader."""
    settings = model.get_config()
    tokenizer = tokenizer_of(model)
    typed, examples = examples, list(split(model.make_encoder(), examples))
    # Without a reader, the model shows every gate that it has opened, and reads no passage.
    memory = model.grown(None, reader=None, passage_tokens=10**6)
    reached = {"model": [], "bm25": []}
    rows = zip(
        typed, examples, token_counts(tokenizer, examples), memory.answer_all(examples), strict=True
    )
    for original, example, lengths, answer in rows:
        before = original["story"][: original["answer_start"]]
        words = example["answer"].split()
        openings = (" ".join(words[:count]) for count in range(len(words), 0, -1))
        places = next(
            filter(None, (find_answers(example["story"], [o], [], before) for o in openings)), []
        )
        gates = np.full(len(lengths), -1.0)
        gates[answer.places] = answer.attention[-1]
        for name, found in {"model": gates, "bm25": bm25(example)}.items():
            chosen = within_budget(found, lengths, settings["passage_tokens"])
            reached[name].append((any(p.sentence in chosen for p in places), lengths[chosen].sum()))
    return {"questions": len(examples)} | {
        name: {"reached": percent([hit for hit, _ in found]), "tokens": round(np.mean(found, 0)[1])}
        for name, found in reached.items()
    }


def memory_row(model, data, part):
    """The evidence of a memory that has no reader."""
    hotpot = list(split(model.make_encoder(), read(data, "hotpotqa", part)))
    result = {"passes": model.get_config()["passes"]}
    for name, examples in {
        "headings": hotpot,
        "no_headings": list(map(without_headings, hotpot)),
    }.items():
        result[name] = evidence_f1(examples, model.predict(examples)["evidence"])
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with hotpotqa/, squad2/ and the others")
    parser.add_argument("rows", nargs="+", choices=[*ROWS, "covidqa", "squad2-documents", "memory"])
    parser.add_argument("--model", default="prose-en", help="default: %(default)s")
    parser.add_argument("--part", default="test", choices=["validation", "test"])
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "records/prose.jsonl")
    arguments = parser.parse_args()
    data, part = arguments.data, arguments.part
    model = keras_dmn.load_model(arguments.model)
    for row in arguments.rows:
        if row == "memory":
            result = memory_row(model.grown(None, reader=None), data, part)
        elif row == "covidqa":
            result = reach_row(model, read(data, row, part))
        elif row == "squad2-documents":
            examples = in_documents(read(data, "squad2", part), reach=30)
            result = reach_row(model, sample([e for e in examples if e["answerable"]], 400))
        else:
            result = answer_row(model, questions(data, row, part), *ROWS[row][1:])
        with arguments.out.open("a") as file:
            print(line := json.dumps({"row": row, "part": part} | result), file=file)
        print(line, flush=True)


if __name__ == "__main__":
    main()
