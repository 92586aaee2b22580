"""Asks TF Serving over REST: rest_client.py STORY QUESTIONS [HOST:PORT]

QUESTIONS has one question on each line.
"""

import json
import sys
import urllib.error
import urllib.request

MOST_EXAMPLES = 64  # max_batch_size in batching.txt.


def predict(examples, address="127.0.0.1:8501"):
    """Yields the outputs for each of any number of examples, which are dicts of the inputs."""
    url = f"http://{address}/v1/models/dmn:predict"
    for start in range(0, len(examples), MOST_EXAMPLES):
        body = json.dumps({"instances": examples[start : start + MOST_EXAMPLES]}).encode()
        try:
            with urllib.request.urlopen(url, body, 60) as response:
                yield from json.load(response)["predictions"]
        except urllib.error.HTTPError as error:
            raise OSError(f"The server refused the request: {error.read().decode()}") from None


def ask(story, questions, address="127.0.0.1:8501"):
    # A server that batches needs the story with each question. The model still splits it once.
    lines = questions.strip().split("\n")
    for result in predict([{"story": story, "question": line} for line in lines], address):
        if result["status"]:
            sys.exit(result["status"])
        print(result["answer"])
        # Outputs are padded to the longest story that the server batched this one with.
        for n in range(result["sentence_count"]):
            print(*(f"{weights[n]:.2f}" for weights in result["attention"]), result["sentences"][n])


if __name__ == "__main__":
    ask(*sys.argv[1:]) if len(sys.argv) in (3, 4) else sys.exit(__doc__)
