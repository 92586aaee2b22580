"""A page in which to try the presets and one's own model, served to this machine only."""

import json
import re
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from keras_dmn.errors import DataError, ModelError
from keras_dmn.explain.html_table import answer_html
from keras_dmn.explain.text import dropped_note, spoken
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.playground.desk import MAX_STORY_BYTES, Desk, NotHere
from keras_dmn.playground.offers import offer_of, preset_offers

# JSON may spell a byte with six, and a request also holds a question.
MAX_REQUEST_BYTES = 8 * MAX_STORY_BYTES
_PAGE = Path(__file__).with_name("page")
_KINDS = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_FILES = {f"/{file.name}": file for file in _PAGE.iterdir() if file.suffix in _KINDS}
_FILES["/"] = _FILES["/index.html"]
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:"
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?")
_WRONG_SHAPE = 'send an object with "story" and "question".'


class Playground(ThreadingHTTPServer):
    """Listens as soon as it is made, and answers once `serve_forever` is called.

    Args:
        model: The model that the page opens on. A request can choose it or a preset, and no other.
        port: The port, or 0 for any free one.
        source: What `load_model` was given. It names the model, and says whether it is a preset.
    """

    def __init__(self, model: MemoryNetwork, port: int, source: str = "your model") -> None:
        self.first = Desk(offer_of(model, source), model)
        presets = {name: Desk(offer) for name, offer in preset_offers().items()}
        own = {self.first.offer.name: self.first}
        self.desks = presets | own if own.keys() <= presets.keys() else own | presets
        self.start = {
            "model": self.first.offer.name,
            "question": self.first.offer.question,
            "examples": self.first.offer.examples,
            "models": [desk.offer._asdict() for desk in self.desks.values()],
            "max_story_bytes": MAX_STORY_BYTES,
        }
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise OSError(f"port {port} cannot be used: {error.strerror}. Try --port 0.") from None
        self.url = f"http://127.0.0.1:{self.server_port}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A page that is reloaded or closed hangs up on its request, which is no fault."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Playground
    timeout = 10

    def parse_request(self) -> bool:
        if not super().parse_request():
            return False
        # Another site could point a name of its own at this machine, or have its page post here.
        host = self.headers.get("Host", "")
        own_origin = f"http://{host}"
        is_own = _OWN_HOST.fullmatch(host) and self.headers.get("Origin", own_origin) == own_origin
        if not is_own:
            self._refuse(HTTPStatus.FORBIDDEN, f"the playground is at {self.server.url}.")
        return bool(is_own)

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/start":
            self._send_json(self.server.start)
        elif path in _FILES:
            self._send(_FILES[path].read_bytes(), _KINDS[_FILES[path].suffix], HTTPStatus.OK)
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "there is no such page.")

    def do_POST(self) -> None:
        size = self.headers.get("Content-Length", "")
        # Without asking first, a page of another site cannot send this type.
        is_json = self.headers.get_content_type() == "application/json"
        if self.path not in ("/answer", "/load") or not is_json:
            advice = "send JSON to /answer, with the header Content-Type: application/json."
            self._refuse(HTTPStatus.BAD_REQUEST, advice)
        elif not re.fullmatch("[0-9]{1,18}", size):
            self._refuse(HTTPStatus.LENGTH_REQUIRED, "send the request's Content-Length.")
        elif int(size) > MAX_REQUEST_BYTES:
            self._refuse(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                f"the playground takes a story of up to {MAX_STORY_BYTES:,} bytes, in a request of "
                f"up to {MAX_REQUEST_BYTES:,} bytes.",
            )
        else:
            self._respond(self.rfile.read(int(size)))

    def _respond(self, body: bytes) -> None:
        try:
            asked = _parsed(body)
            desk = self._desk(asked)
            reply = desk.load() if self.path == "/load" else _answer(desk, asked)
        except (DataError, ModelError) as error:
            self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        except NotHere as error:
            self._refuse(HTTPStatus.CONFLICT, str(error))
        except Exception as error:  # With no reply, the page would say that the server has stopped.
            self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, f"the model failed: {error!r:.300}")
            raise
        else:
            self._send_json(reply)

    def _desk(self, asked: dict[str, Any]) -> Desk:
        name, desks = asked.get("model", self.server.first.offer.name), self.server.desks
        if not isinstance(name, str) or name not in desks:
            raise NotHere(f"there is no such model here. The models are: {', '.join(desks)}.")
        return desks[name]

    def _refuse(self, status: HTTPStatus, cause: str) -> None:
        self._send_json({"error": cause}, status)

    def _send_json(self, value: Any, status: HTTPStatus = HTTPStatus.OK) -> None:
        self._send(json.dumps(value).encode(), "application/json", status)

    def _send(self, body: bytes, kind: str, status: HTTPStatus) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-cache")
        self.send_header("Content-Security-Policy", _POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Every key that is typed makes a request, which would flood the terminal."""


def _parsed(body: bytes) -> dict[str, Any]:
    try:
        asked = json.loads(body)
    except (ValueError, RecursionError):
        raise DataError(_WRONG_SHAPE) from None
    if not isinstance(asked, dict):
        raise DataError(_WRONG_SHAPE)
    return asked


def _answer(desk: Desk, asked: dict[str, Any]) -> dict[str, Any]:
    """A reply's `story_id` may stand for `story` in later requests, so a book is sent once."""
    story_id = None if "story" in asked else asked.get("story_id")
    if "question" not in asked or not ("story" in asked or isinstance(story_id, str)):
        raise DataError(_WRONG_SHAPE)
    answer, story_id = desk.answer(asked["question"], asked.get("story"), story_id)
    heard = f"{spoken(answer).rstrip('.')}. Confidence {answer.confidence:.0%}."
    return answer.to_dict() | {
        "html": answer_html(answer),
        "spoken": f"{heard} {dropped_note(answer)}".rstrip(),
        "story_id": story_id,
    }
