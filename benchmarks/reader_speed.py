"""Times prose-en's reader on one passage, with each setting, beside `transformers` on PyTorch.

    pip install torch transformers
    python benchmarks/reader_speed.py

With `--python`, `transformers` runs in another environment's interpreter.
"""

import argparse
import json
import os
import random
import subprocess
import sys

from common import median_seconds, print_table

READER, TOKENS, REPEATS = "deepset/tinyroberta-squad2", 220, 9
IDS = [random.Random(0).sample(range(1000, 20_000), TOKENS)]
OURS = ["small models", "reader", "reader with oneDNN", "reader with oneDNN and bfloat16"]
THEIRS = ["float32", "bfloat16", "int8"]


def time_ours(setting):
    from keras_dmn_cli import tune_process

    if "oneDNN" in setting:
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"
    tune_process(for_reader=setting != "small models")
    import keras
    import tensorflow as tf

    from keras_dmn.pretrained import find_reader

    keras.config.set_dtype_policy("mixed_bfloat16" if "bfloat16" in setting else "float32")
    reader, ids = find_reader(READER).layer(), tf.constant(IDS)
    read = tf.function(
        lambda ids: reader(ids, 0 * ids), input_signature=[tf.TensorSpec([None, None], tf.int32)]
    )
    return median_seconds(lambda: read(ids).numpy(), REPEATS)


def time_theirs(setting, folder):
    import torch
    import transformers

    model = transformers.AutoModelForQuestionAnswering.from_pretrained(folder).eval()
    if setting == "int8":
        model = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})
    else:
        model = model.to(getattr(torch, setting))
    with torch.inference_mode():
        return median_seconds(lambda: model(torch.tensor(IDS)), REPEATS)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--python", default=sys.executable, help="one that has transformers")
    parser.add_argument("--side", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        setting, folder = options.side
        print(time_ours(setting) if setting in OURS else time_theirs(setting, folder))
        return
    environment = dict(os.environ)
    from keras_dmn.pretrained import find_reader

    rows, folder = [], str(find_reader(READER).folder)
    for name, python, settings in [
        ("ours", sys.executable, OURS),
        ("PyTorch", options.python, THEIRS),
    ]:
        for setting in settings:
            command = [python, __file__, "--side", setting, folder]
            result = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment)
            rows.append([name, setting, round(1000 * json.loads(result.stdout))])
    print_table(["Reader", "Setting", "Milliseconds"], rows)


if __name__ == "__main__":
    main()
