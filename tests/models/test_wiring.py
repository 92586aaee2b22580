import importlib.util

import keras
import numpy as np
import pytest
from helpers import run_python, weights_without_gradient
from keras import ops

import keras_dmn
from keras_dmn import DMN, DMNPlus, LinkedDMN, TreeDMN
from keras_dmn.training.gate_loss import gate_loss

rng = np.random.default_rng(0)
BATCH = {"story": rng.integers(1, 9, (4, 3, 2)), "question": rng.integers(1, 9, (4, 2))}
BATCH |= {"heads": np.tile([2, 0], (4, 3, 1)), "supporting": np.array([[2]] * 4)}


@keras.saving.register_keras_serializable(package="tests")
class BagOfWords(keras.layers.Layer):
    def call(self, words, mask=None):
        return ops.sum(words * ops.cast(mask, words.dtype)[..., None], 2)

    def compute_mask(self, *_):
        return None


@pytest.mark.parametrize(
    "model_class, options",
    [
        (DMNPlus, {"sentence_encoder": "gru", "fusion": None, "episode": "weighted_sum"}),
        (DMNPlus, {"update": "gru", "passes": 1}),
        (LinkedDMN, {"link_channels": 0, "walk": False, "fusion": None}),
        (LinkedDMN, {"passes": 1}),
        (DMN, {"passes": 2, "bidirectional_input": True, "bidirectional_episode": True}),
        (DMN, {"passes": 2, "supervise_gates": True, "share_gru": True}),
        (DMN, {"passes": 1, "facts": "words", "bilinear_features": False}),
        (TreeDMN, {"passes": 1, "max_tree_depth": 1}),
    ],
)
def test_every_weight_of_a_variant_gets_a_gradient(model_class, options):
    model = model_class(vocabulary_size=9, units=8, max_answer_words=2, **options)
    assert weights_without_gradient(model, BATCH, BATCH["question"]) == []


def test_supervised_gates_take_a_memory_only_if_it_gives_its_scores():
    def supervised(**options):
        memory = keras_dmn.layers.EpisodicMemory(8, 2, "weighted_sum", **options)
        return DMN(vocabulary_size=9, units=8, supervise_gates=True, memory=memory)

    model = supervised(end_of_passes=True)
    outputs, answer = model(BATCH), BATCH["question"][:, :1]
    unsupervised = {name: ids for name, ids in BATCH.items() if name != "supporting"}
    added = model.compute_loss(BATCH, answer, outputs)
    added -= model.compute_loss(unsupervised, answer, outputs, training=False)
    expected = gate_loss(outputs["state"]["gate_scores"], BATCH["supporting"])
    assert float(added) == pytest.approx(float(expected), rel=1e-5)
    with pytest.raises(ValueError, match="must also return its gates' scores"):
        supervised()


@pytest.mark.parametrize("model_class", [DMN, DMNPlus, LinkedDMN])
def test_a_users_own_layers_are_used_and_saved(model_class, tmp_path):
    own = {
        "sentence_encoder": BagOfWords(),
        "fusion": keras_dmn.layers.InputFusion(8),
        "memory": keras_dmn.layers.EpisodicMemory(8, passes=5),
    }
    model = model_class(vocabulary_size=9, units=8, **own)
    assert all(layer in model.layers for layer in own.values())
    model.save(tmp_path / "own.keras")
    attention = keras.saving.load_model(tmp_path / "own.keras")(BATCH)["attention"]
    assert attention.shape == (4, 5, 3)
    np.testing.assert_allclose(attention, model(BATCH)["attention"])


def test_linked_dmn_cannot_tell_which_unknown_ids_it_was_given():
    model = LinkedDMN(vocabulary_size=5, units=8)
    renumbered = {name: np.where(ids >= 5, 2_000_000_000 - ids, ids) for name, ids in BATCH.items()}
    np.testing.assert_allclose(
        model(renumbered)["confidence"], model(BATCH)["confidence"], rtol=1e-5
    )


@pytest.mark.parametrize(
    "build, message",
    [
        (lambda: DMNPlus(), "either a `Preprocessor` or `vocabulary_size`"),
        (lambda: LinkedDMN(40), "either a `Preprocessor` or `vocabulary_size`"),
        (lambda: DMNPlus(vocabulary_size=9, max_sentences=0), "max_sentences=0"),
        (lambda: DMNPlus(vocabulary_size=9, fusion="lstm"), "fusion='lstm'"),
        (lambda: LinkedDMN(vocabulary_size=9, link_channels=6), "link_channels=6"),
        (lambda: DMNPlus(vocabulary_size=9).answer("A.", "B?"), "takes batches of ids"),
        (lambda: DMNPlus(vocabulary_size=9).compute_loss(BATCH, BATCH["question"]), "at most"),
    ],
)
def test_mistakes_are_explained(build, message):
    with pytest.raises(ValueError, match=message):
        build()


LEARN_ON_JAX = """
import sys
sys.modules["tensorflow"] = None  # Makes importing it fail.
import keras, keras_dmn, numpy as np

keras.utils.set_random_seed(0)
story = np.random.randint(1, 6, (512, 2, 1))
batch = {"story": story, "question": np.ones((512, 1), "int32"), "heads": 0 * story}
for model_class, options in [
    (keras_dmn.DMNPlus, {"passes": 1}),
    (keras_dmn.LinkedDMN, {"passes": 2}),
    (keras_dmn.DMN, {"passes": 1, "facts": "words"}),
    (keras_dmn.TreeDMN, {"passes": 1, "fusion": None}),
]:
    model = model_class(vocabulary_size=6, units=16, max_answer_words=2, **options)
    model.compile(keras.optimizers.Adam(0.02))
    model.fit(batch, story[:, 1], batch_size=32, epochs=10, verbose=0)
    print((model.predict(batch, verbose=0)["answer"][:, 0] == story[:, 1, 0]).mean())
"""


@pytest.mark.slow
def test_models_of_ids_learn_on_jax_without_tensorflow():
    if not importlib.util.find_spec("jax"):
        pytest.skip("JAX is not installed")
    accuracies = run_python(LEARN_ON_JAX, KERAS_BACKEND="jax").split()
    assert [float(accuracy) > 0.95 for accuracy in accuracies] == [True] * 4
