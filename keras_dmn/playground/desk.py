"""One model of the playground, which is loaded when it is chosen and keeps its latest stories."""

import hashlib
import threading
from typing import Any

from keras_dmn.answering.story import Story
from keras_dmn.data.records import as_story
from keras_dmn.explain.answer import Answer
from keras_dmn.models.loading import from_preset
from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.playground.offers import Offer
from keras_dmn.pretrained.hub import reporting_progress

MAX_STORY_BYTES = 5_000_000  # A long book. A browser's text field gets slow with more.
_KEPT_STORIES = 4


class NotHere(Exception):
    """The model is not loaded, or the story is no longer kept, as happens after a restart."""


class Desk:
    """Answers with `model`. Without one, `load` opens the preset that `offer` names."""

    def __init__(self, offer: Offer, model: MemoryNetwork | None = None) -> None:
        self.offer, self._model = offer, model
        self._loading: dict[str, Any] | None = None
        self._stories: dict[str, Story] = {}  # The one that was used last is last.
        self._starting, self._answering = threading.Lock(), threading.Lock()

    def load(self) -> dict[str, Any]:
        """Starts loading if need be, and says how far it is. After a failure it starts anew."""
        with self._starting:
            if self._model is not None:
                return {"state": "ready"}
            if (loading := self._loading) is None:
                loading = self._loading = {"state": "loading"}
                threading.Thread(target=self._open, daemon=True).start()
            elif loading["state"] == "failed":
                self._loading = None
            return loading

    def _open(self) -> None:
        try:
            with reporting_progress(self._note_progress):
                self._model = from_preset(self.offer.name)
        except Exception as error:  # Whatever it is, the page must not wait for ever.
            # The preset's place on the disk, which `load_model` puts first, helps nobody here.
            cause = str(error).rpartition(".keras: ")[2]
            self._loading = {"state": "failed", "error": cause or repr(error)}

    def _note_progress(self, done: int, total: int) -> None:
        downloading = {"state": "downloading", "done": done, "total": total}
        self._loading = {"state": "loading"} if done == total > 0 else downloading

    def answer(self, question: Any, text: Any, story_id: str | None) -> tuple[Answer, str]:
        """Answers about the story that has this id, or else about `text`. Also returns the id."""
        is_sent = story_id is None
        if story_id is None:
            story_id = hashlib.sha256(repr(as_story(text, MAX_STORY_BYTES)).encode()).hexdigest()
        with self._answering:
            if not is_sent and story_id not in self._stories:
                raise NotHere("the story is no longer kept. Send it again.")
            story = self._stories.pop(story_id, None) or self._loaded().read(text)
            self._stories[story_id] = story
            if len(self._stories) > _KEPT_STORIES:
                del self._stories[next(iter(self._stories))]
            return story.answer(question), story_id

    def _loaded(self) -> MemoryNetwork:
        if self._model is None:
            raise NotHere(f"{self.offer.name} is not loaded. Ask /load for it first.")
        return self._model
