"""Runs the example clients against TF Serving, where its program is installed."""

import shutil
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
from helpers import free_port

EXAMPLES = Path(__file__).parents[2] / "examples" / "serving"
STORY, QUESTION = "Zoë took the key. Zoë ran to the barn.", "Where is the key?"


@pytest.mark.skipif(not shutil.which("tensorflow_model_server"), reason="no server is on PATH")
@pytest.mark.usefixtures("serve")
def test_both_clients_get_pythons_answer_from_a_real_server(trained, exported):
    grpc_port, rest_port = free_port(), free_port()
    server = subprocess.Popen(
        [
            "tensorflow_model_server",
            f"--port={grpc_port}",
            f"--rest_api_port={rest_port}",
            "--model_name=dmn",
            f"--model_base_path={exported.parent}",
            "--enable_batching",
            f"--batching_parameters_file={EXAMPLES / 'batching.txt'}",
        ]
    )
    try:
        _wait_for(f"http://127.0.0.1:{rest_port}/v1/models/dmn")
        for client, port in [("rest_client.py", rest_port), ("grpc_client.py", grpc_port)]:
            command = [sys.executable, EXAMPLES / client, STORY, QUESTION, f"127.0.0.1:{port}"]
            output = subprocess.check_output(command, text=True)
            assert output.splitlines()[0] == trained.answer(STORY, QUESTION).text
    finally:
        server.kill()


def _wait_for(url):
    for _ in range(120):
        try:
            return urllib.request.urlopen(url).close()
        except OSError:
            time.sleep(0.5)
    pytest.fail("the server did not start")
