"""Asks TF Serving over REST: rest_client.py STORY QUESTION [HOST:PORT]"""

import json
import sys
import urllib.request


def ask(story, question, address="127.0.0.1:8501"):
    body = json.dumps({"instances": [{"story": story, "question": question}]}).encode()
    with urllib.request.urlopen(f"http://{address}/v1/models/dmn:predict", body, 10) as response:
        (result,) = json.load(response)["predictions"]
    if result["status"]:
        sys.exit(result["status"])
    print(result["answer"])
    # Outputs are padded to the longest story that the server batched this one with.
    for n in range(result["sentence_count"]):
        print(*(f"{weights[n]:.2f}" for weights in result["attention"]), result["sentences"][n])


if __name__ == "__main__":
    ask(*sys.argv[1:]) if len(sys.argv) in (3, 4) else sys.exit(__doc__)
