"""A page in which to try a model, served to this machine only."""

import json
import re
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from keras_dmn.errors import DataError, ModelError
from keras_dmn.explain.html_table import answer_html
from keras_dmn.models.memory_network import MemoryNetwork

MAX_REQUEST_BYTES = 100_000
_PAGE = Path(__file__).with_name("page")
_FILES = {
    "/": ("index.html", "text/html"),
    "/script.js": ("script.js", "text/javascript"),
    "/style.css": ("style.css", "text/css"),
}
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:"
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?")


class Playground(ThreadingHTTPServer):
    """Listens as soon as it is made, and answers once `serve_forever` is called."""

    def __init__(self, model: MemoryNetwork, port: int) -> None:
        self.model, self.lock = model, threading.Lock()
        self.start = {
            "question": model.make_encoder().question,
            "examples": _examples(model),
        }
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise OSError(f"port {port} cannot be used: {error.strerror}. Try --port 0.") from None
        self.url = f"http://127.0.0.1:{self.server_port}/"


def _examples(model: MemoryNetwork) -> list[dict[str, str]]:
    """Returns the examples that the model reads sentence by sentence, and knows enough words of."""
    examples = json.loads((_PAGE / "examples.json").read_text("utf-8"))

    def suits(example: dict[str, str]) -> bool:
        answer = model.answer(example["story"], example["question"])
        unknown = {word.lower() for word in answer.unknown_spellings}
        words = re.findall(r"\w+", f"{example['story']} {example['question']}".lower())
        knows_enough = sum(word not in unknown for word in words) > 0.4 * len(words)
        return knows_enough and any(" " in fact for fact in answer.sentences)

    return list(filter(suits, examples))


class _Handler(BaseHTTPRequestHandler):
    server: Playground
    timeout = 10

    def parse_request(self) -> bool:
        if not super().parse_request():
            return False
        # Another site could point a name of its own at this machine.
        if not (is_own := bool(_OWN_HOST.fullmatch(self.headers.get("Host", "")))):
            self._refuse(HTTPStatus.FORBIDDEN, f"the playground is at {self.server.url}.")
        return is_own

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/start":
            self._send_json(self.server.start)
        elif path in _FILES:
            name, kind = _FILES[path]
            self._send((_PAGE / name).read_bytes(), kind, HTTPStatus.OK)
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "there is no such page.")

    def do_POST(self) -> None:
        size = self.headers.get("Content-Length", "")
        # Without asking first, a page of another site cannot send this type.
        if self.path != "/answer" or self.headers.get_content_type() != "application/json":
            self._refuse(HTTPStatus.BAD_REQUEST, "send JSON to /answer.")
        elif not re.fullmatch("[0-9]{1,9}", size) or int(size) > MAX_REQUEST_BYTES:
            limit = f"the playground takes up to {MAX_REQUEST_BYTES:,} bytes."
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, limit)
        else:
            self._answer(self.rfile.read(int(size)))

    def _answer(self, body: bytes) -> None:
        try:
            asked = json.loads(body)
            with self.server.lock:
                answer = self.server.model.answer(asked["story"], asked["question"])
        except (DataError, ModelError) as error:
            self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        except (ValueError, KeyError, TypeError, RecursionError):
            self._refuse(HTTPStatus.BAD_REQUEST, 'send an object with "story" and "question".')
        else:
            self._send_json(answer.to_dict() | {"html": answer_html(answer)})

    def _refuse(self, status: HTTPStatus, cause: str) -> None:
        self._send_json({"error": cause}, status)

    def _send_json(self, value: Any, status: HTTPStatus = HTTPStatus.OK) -> None:
        self._send(json.dumps(value).encode(), "application/json", status)

    def _send(self, body: bytes, kind: str, status: HTTPStatus) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", _POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Every key that is typed makes a request, which would flood the terminal."""
