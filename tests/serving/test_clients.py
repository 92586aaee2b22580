"""Runs the example clients against stand-in servers that call the export."""

import json
import runpy
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import grpc
import pytest
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

EXAMPLES = Path(__file__).parents[2] / "examples" / "serving"
STORY, QUESTION = "Zoë took the key. Zoë ran to the barn.", "Where is the key?"


@pytest.fixture
def check(trained, capsys):
    def check(client, port):
        runpy.run_path(EXAMPLES / client)["ask"](STORY, QUESTION, f"127.0.0.1:{port}")
        answer, _, last = capsys.readouterr().out.splitlines()
        assert answer == trained.answer(STORY, QUESTION).text
        assert last.endswith(" Zoë ran to the barn.")

    return check


def test_the_rest_client(serve, check):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            (asked,) = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["instances"]
            outputs = serve((asked["story"], asked["question"]))
            reply = {"predictions": [{key: rows.tolist()[0] for key, rows in outputs.items()}]}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply, default=bytes.decode).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        check("rest_client.py", server.server_port)


def test_the_grpc_client(serve, check):
    class Service(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):
            outputs = serve([request.inputs[name].string_val[0] for name in ("story", "question")])
            tensors = {key: tf.make_tensor_proto(rows) for key, rows in outputs.items()}
            return predict_pb2.PredictResponse(outputs=tensors)

    server = grpc.server(ThreadPoolExecutor(1))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Service(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        check("grpc_client.py", port)
    finally:
        server.stop(0)
