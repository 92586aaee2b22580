"""Asks TF Serving over gRPC: grpc_client.py STORY QUESTIONS [HOST:PORT]

QUESTIONS has one question on each line.
"""

import sys

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

MOST_EXAMPLES = 64  # max_batch_size in batching.txt.
OPTIONS = [("grpc.max_receive_message_length", -1)]  # A reply can be past the default of 4 MB.


def predict(examples, address="127.0.0.1:8500"):
    """Yields the outputs for each of any number of examples, which are dicts of the inputs."""
    with grpc.insecure_channel(address, OPTIONS) as channel:
        stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        for start in range(0, len(examples), MOST_EXAMPLES):
            part = examples[start : start + MOST_EXAMPLES]
            request = predict_pb2.PredictRequest()
            request.model_spec.name = "dmn"
            for name in part[0]:
                texts = [example[name].encode() for example in part]
                request.inputs[name].CopyFrom(tf.make_tensor_proto(texts))
            reply = stub.Predict(request, timeout=60).outputs
            outputs = {key: tf.make_ndarray(reply[key]) for key in reply}
            for row in range(len(part)):
                yield {key: rows[row] for key, rows in outputs.items()}


def ask(story, questions, address="127.0.0.1:8500"):
    # A server that batches needs the story with each question. The model still splits it once.
    lines = questions.strip().split("\n")
    for result in predict([{"story": story, "question": line} for line in lines], address):
        if result["status"]:
            sys.exit(result["status"].decode())
        print(result["answer"].decode())
        # Outputs are padded to the longest story that the server batched this one with.
        for n in range(result["sentence_count"]):
            print(*(f"{w:.2f}" for w in result["attention"][:, n]), result["sentences"][n].decode())


if __name__ == "__main__":
    ask(*sys.argv[1:]) if len(sys.argv) in (3, 4) else sys.exit(__doc__)
