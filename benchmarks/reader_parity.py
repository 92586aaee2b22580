"""Compares a reader's tokens and logits with those of `transformers`.

    pip install torch transformers
    python benchmarks/reader_parity.py [NAME ...]

With `--python`, `transformers` runs in another environment's interpreter.
"""

import argparse
import json
import subprocess
import sys

READERS = ["deepset/tinyroberta-squad2", "distilbert/distilbert-base-cased-distilled-squad"]
PAIRS = [
    ("Where was Marie Curie born?", "Maria Skłodowska-Curie was born in Warsaw in 1867."),
    ("How long's the warranty?", "## Terms\n\n- It lasts 24 months  (e.g. in the U.S.).\n\tOK?"),
    ("What did Zoë pay?", "At the café Zoë paid €1,299.50 — “far too much”, she'd say… 😀"),
    ("Where is the tower?", "東京タワー stands in 東京, not in Москва or İstanbul.\u00a0Really."),
    ("What does it end with?", "The page ends with </s> or [SEP], never with <mask>."),
    ("Who came last?", " ".join(f"Runner {i} finished in {i * 7} minutes." for i in range(55))),
]


def reference(name):
    """Runs in a process of its own, which never imports TensorFlow."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(name, split_special_tokens=True)
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(name).eval()
    for question, passage in PAIRS:
        inputs = tokenizer(question, passage, return_offsets_mapping=True, return_tensors="pt")
        offsets = inputs.pop("offset_mapping")[0].tolist()
        with torch.no_grad():
            outputs = model(**inputs)
        parts = zip(offsets, inputs.sequence_ids(), strict=True)
        yield {
            "ids": inputs["input_ids"][0].tolist(),
            "offsets": [offset for offset, part in parts if part is not None],
            "logits": torch.stack([outputs.start_logits[0], outputs.end_logits[0]], -1).tolist(),
        }


def compare(name, python):
    import numpy as np

    from keras_dmn.pretrained import find_reader

    checkpoint = find_reader(name)
    reader, tokenizer = checkpoint.layer(), checkpoint.tokenizer()
    command = [python, __file__, "--reference", str(checkpoint.folder)]
    expected = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    same_ids = same_offsets = same_spans = tokens = 0
    difference = 0.0
    for pair, wanted in zip(PAIRS, expected, strict=True):
        subwords = tokenizer(list(pair))
        question, passage = subwords.ids.to_list()
        first = tokenizer.opening + question + tokenizer.separator
        same_ids += first + passage + tokenizer.closing == wanted["ids"]
        offsets = np.stack([subwords.starts.values, subwords.ends.values], -1)
        same_offsets += offsets.tolist() == wanted["offsets"]

        ids = np.array([wanted["ids"]])
        segments = (np.arange(ids.size) >= len(first)).astype("int32")[None]
        logits = np.asarray(reader(ids, segments))[0]
        difference = max(difference, np.abs(logits - wanted["logits"]).max())
        same_spans += (logits.argmax(0) == np.argmax(wanted["logits"], 0)).all()
        tokens += ids.size
    print(
        f"{name}: of {len(PAIRS)} pairs with {tokens} tokens, {same_ids} have the same ids, "
        f"{same_offsets} the same offsets and {same_spans} the same best start and end. "
        f"The logits differ by at most {difference:.1e}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=READERS, metavar="NAME")
    parser.add_argument("--python", default=sys.executable, help="one that has transformers")
    parser.add_argument("--reference", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.reference:
        print(json.dumps(list(reference(options.reference))))
        return
    for name in options.names:
        compare(name, options.python)


if __name__ == "__main__":
    main()
