"""Asks TF Serving over gRPC: grpc_client.py STORY QUESTION [HOST:PORT]"""

import sys

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc


def ask(story, question, address="127.0.0.1:8500"):
    request = predict_pb2.PredictRequest()
    request.model_spec.name = "dmn"
    request.inputs["story"].CopyFrom(tf.make_tensor_proto([story.encode()]))
    request.inputs["question"].CopyFrom(tf.make_tensor_proto([question.encode()]))
    with grpc.insecure_channel(address) as channel:
        stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        outputs = stub.Predict(request, timeout=10).outputs
    result = {key: tf.make_ndarray(outputs[key])[0] for key in outputs}
    if result["status"]:
        sys.exit(result["status"].decode())
    print(result["answer"].decode())
    # Outputs are padded to the longest story that the server batched this one with.
    for n in range(result["sentence_count"]):
        print(*(f"{w:.2f}" for w in result["attention"][:, n]), result["sentences"][n].decode())


if __name__ == "__main__":
    ask(*sys.argv[1:]) if len(sys.argv) in (3, 4) else sys.exit(__doc__)
