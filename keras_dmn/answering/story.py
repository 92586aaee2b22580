"""A story that has been read once, and can be asked about many times."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from keras_dmn.explain.answer import Answer

if TYPE_CHECKING:
    from keras_dmn.answering.answerer import Answerer
    from keras_dmn.answering.pages import Page


class Story:
    """A story that a model has read. `model.read` makes one.

    The text is split and its words are indexed once, however many questions follow. `ProseDMN`
    then uses that index to look closely at only the part of a long story that can matter.

    Args:
        answerer: What takes text through the model.
        text: A text, or a list of sentences.

    Example:

    ```python
    import keras_dmn

    story = keras_dmn.from_preset("babi-en").read("Zoë took the kettle. Zoë went to the attic.")
    print(story.answer("Where is the kettle?"))
    story.extend("Zoë went to the porch.")
    answer = story.answer("Where is the kettle?")
    print(answer, [story.sentences[place] for place in answer.evidence])
    ```
    """

    def __init__(self, answerer: "Answerer", text: str | Sequence[str]) -> None:
        self._answerer = answerer
        self._pages: list[Page] = []
        self._sentences: list[str] = []
        self.extend(text)

    @property
    def sentences(self) -> list[str]:
        """The sentences as they were typed. An answer's `evidence` and `span` count among these."""
        return self._sentences

    def extend(self, text: str | Sequence[str]) -> None:
        """Adds to the story's end, as if the text had been read with the rest.

        The text starts a new sentence. It stands under the last heading, and in the last paragraph
        unless it begins with a line break or the story ended with an empty line.

        Args:
            text: A text, or a list of sentences.

        Raises:
            DataError: If the story would be past a limit. It is then left as it was.
        """
        page = self._answerer.read(text, self._pages[-1] if self._pages else None)
        self._pages.append(page)
        self._sentences += page.sentences()

    def answer(self, question: str | None = None) -> Answer:
        """Answers a question about the story as it now stands.

        Args:
            question: The question. A model that was trained on one question only needs none.

        Returns:
            The same `Answer` as the model's own `answer` gives for the whole story.

        Raises:
            DataError: If the story or the question is empty, or the question is past a limit.
        """
        first, *rest = self._pages
        self._pages = [first.followed_by(rest)] if rest else [first]
        return self._answerer.answer_page(self._pages[0], question)
