"""What the page offers: the presets and the user's model, each with its purpose and examples."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from keras_dmn.errors import ModelError
from keras_dmn.files import typed_path
from keras_dmn.models.loading import model_path
from keras_dmn.models.memory_network import MemoryNetwork

Example = dict[str, str]
_PRESETS = Path(__file__).with_name("page") / "presets.json"


class Offer(NamedTuple):
    name: str
    purpose: str
    examples: list[Example]
    question: str | None = None  # Of a model that was trained on one question only.


def preset_offers() -> dict[str, Offer]:
    presets = json.loads(_PRESETS.read_text("utf-8"))
    return {name: Offer(name, **preset) for name, preset in presets.items()}


def offer_of(model: MemoryNetwork, source: str) -> Offer:
    """Describes the model that `load_model(source)` gave, which may be a preset."""
    presets = preset_offers()
    if source.lower() in presets:
        if not _is_own(source):
            return presets[source.lower()]
        source = f"./{source}"
    purpose = f"Your own {type(model).__name__}."
    if question := model.make_encoder().question:
        return Offer(source, purpose, [], question)
    if model.preprocessor is None:  # With no vocabulary, it reads any words.
        return Offer(source, purpose, presets["prose-en"].examples)
    return Offer(source, purpose, [e for e in presets["babi-en"].examples if _suits(e, model)])


def _is_own(source: str) -> bool:
    try:
        return model_path(source).is_relative_to(typed_path(source))
    except ModelError:
        return True


def _suits(example: Example, model: MemoryNetwork) -> bool:
    """Says whether the model reads it sentence by sentence, and knows enough of its words."""
    answer = model.read(example["story"]).answer(example["question"])
    unknown = {word.lower() for word in answer.unknown_spellings}
    words = re.findall(r"\w+", f"{example['story']} {example['question']}".lower())
    knows_enough = sum(word not in unknown for word in words) > 0.4 * len(words)
    return knows_enough and any(" " in fact for fact in answer.sentences)
