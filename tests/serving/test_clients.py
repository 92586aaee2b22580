"""Runs the example clients against stand-in servers, which refuse what the batching file does."""

import contextlib
import json
import os
import re
import runpy
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import grpc
import numpy as np
import pytest
import tensorflow as tf
from helpers import needs_parser
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

EXAMPLES = Path(__file__).parents[2] / "examples" / "serving"
STORY, QUESTION = "Zoë took the key. Zoë ran to the barn.", "Where is the key?"
LIMIT = int(re.search(r"max_batch_size { value: (\d+)", (EXAMPLES / "batching.txt").read_text())[1])


def batched(call, inputs):
    (size,) = {len(texts) for texts in inputs.values()}
    assert size <= LIMIT
    return call(**inputs)


@contextlib.contextmanager
def rest_server(call):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["instances"]
            outputs = batched(call, {name: [row[name] for row in asked] for name in asked[0]})
            rows = zip(*(rows.tolist() for rows in outputs.values()), strict=True)
            reply = {"predictions": [dict(zip(outputs, row, strict=True)) for row in rows]}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply, default=bytes.decode).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def grpc_server(call):
    class Service(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):
            outputs = batched(call, {k: list(v.string_val) for k, v in request.inputs.items()})
            tensors = {key: tf.make_tensor_proto(rows) for key, rows in outputs.items()}
            return predict_pb2.PredictResponse(outputs=tensors)

    server = grpc.server(ThreadPoolExecutor(1))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Service(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(0)


SERVERS = {"rest_client.py": rest_server, "grpc_client.py": grpc_server}


@pytest.mark.usefixtures("serve")
@pytest.mark.parametrize("client", SERVERS)
def test_a_client_prints_pythons_answer(trained, call, client, capsys):
    with SERVERS[client](call) as address:
        runpy.run_path(EXAMPLES / client)["ask"](STORY, QUESTION, address)
    answer, _, last = capsys.readouterr().out.splitlines()
    assert answer == trained.answer(STORY, QUESTION).text
    assert last.endswith(" Zoë ran to the barn.")


@pytest.mark.parametrize("client", [*SERVERS, pytest.param("tree_client.py", marks=needs_parser)])
def test_a_client_splits_a_large_request_and_keeps_its_order(client, capsys, monkeypatch):
    def echo(question, **_):
        sizes.append(len(question))
        return {
            "answer": tf.constant(question).numpy(),
            "status": np.full(len(question), b"", object),
            "sentence_count": np.zeros(len(question), "int32"),
            "sentences": np.full((len(question), 1), b"a" * 70_000, object),  # Past 4 MB in all.
        }

    sizes, questions = [], [f"Where is key {n}?" for n in range(2 * LIMIT + 1)]
    monkeypatch.syspath_prepend(EXAMPLES)
    with SERVERS.get(client, rest_server)(echo) as address:
        runpy.run_path(EXAMPLES / client)["ask"](STORY, "\n".join(questions), address)
    assert capsys.readouterr().out.splitlines() == questions
    assert sizes == [LIMIT, LIMIT, 1]


def test_the_script_starts_a_pinned_image_with_or_without_batching(write, tmp_path):
    write("docker", '#!/bin/sh\necho "$@"').chmod(0o755)

    def started(*flags):
        path = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
        command = [EXAMPLES / "serve.sh", tmp_path, *flags]
        return subprocess.run(command, env=path, capture_output=True, text=True).stdout

    assert re.search(
        r"linux/amd64 .* tensorflow/serving:\d+\.\d+\.\d+ --enable_batching", started()
    )
    assert re.search(r"tensorflow/serving:[\d.]+$", started("--no-batching"))
    assert not started("--typo")
