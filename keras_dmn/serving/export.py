"""Writes SavedModel folders."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_log_pb2

from keras_dmn import files
from keras_dmn.answering.answerer import Answerer
from keras_dmn.errors import ModelError
from keras_dmn.files import typed_path
from keras_dmn.serving.signature import Outputs, serve, with_short_path

_WARM_UP_FILE = "assets.extra/tf_serving_warmup_requests"
_LARGEST_CONSTANT = 2**18  # A graph may have 2 GB in all, and is slow to load long before that.


def export(answerer: Answerer, path: Path) -> None:
    """Writes a SavedModel at `path`, in place of any earlier one."""
    path = typed_path(path).resolve()
    if path.exists() and not (path / "saved_model.pb").is_file() and not _is_empty_folder(path):
        raise ModelError(f"{path} exists and is not a SavedModel. Choose another path.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with files.staging(path, path.parent) as staging:
        _write(answerer, staging / "new")
        if path.exists():
            path.rename(staging / "old")
        (staging / "new").rename(path)


def export_next_version(answerer: Answerer, folder: Path) -> Path:
    """Writes a SavedModel under the next number in `folder`, which a server may be polling."""
    folder.mkdir(parents=True, exist_ok=True)
    with files.staging(folder, folder) as staging:
        _write(answerer, staging / "new")
        while True:
            names = (path.name for path in folder.iterdir())
            latest = max((int(name) for name in names if name.isdecimal()), default=0)
            version = folder / str(latest + 1)
            try:
                return (staging / "new").rename(version)
            except OSError:
                if not version.exists():  # Otherwise another export took this number first.
                    raise


def export_ids(model: keras.Model, path: Path) -> None:
    """Keras's own export fails on the decoder's `state`, which no signature can hold."""
    specs = {name: tf.TensorSpec(x.shape, x.dtype, name) for name, x in model.input.items()}
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", lambda batch: _without_state(model(batch)), [specs])
    archive.write_out(str(path), verbose=False)


def _without_state(outputs: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in outputs.items() if name != "state"}


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def _write(answerer: Answerer, path: Path) -> None:
    def served(answer: Callable[..., Outputs]) -> Callable[..., Outputs]:
        def with_constants(*inputs: Any) -> Outputs:
            # As constants, small weights cost a request less than variables would.
            with keras.StatelessScope([(w, tf.constant(value)) for w, value in weights]):
                outputs = answer(*inputs)
            del outputs["unknown_spellings"], outputs["unknown_owners"]  # Not by example.
            return outputs

        return with_constants

    def serve_any(*texts: tf.Tensor) -> Outputs:
        return serve(served(answerer.answer_words), encoder, dict(zip(names, texts, strict=True)))

    encoder, names = answerer.encoder, answerer.encoder.request_inputs
    is_small = {id(w): math.prod(w.shape) <= _LARGEST_CONSTANT for w in answerer.network.weights}
    weights = [(w, w.numpy()) for w in answerer.network.weights if is_small[id(w)]]
    module = tf.Module()  # The model itself is not tracked, which leaves Keras's own graphs out.
    module.resources = encoder.resources
    module.weights = [w.value for w in answerer.network.weights if not is_small[id(w)]]
    # A large model's time goes to its arithmetic, which a short path would not cut.
    has_short_path = encoder.is_light and not module.weights
    module.serve = tf.function(
        with_short_path(served(answerer.answer_text), serve_any) if has_short_path else serve_any,
        input_signature=[tf.TensorSpec([None], tf.string, name) for name in names],
        autograph=False,
    )
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    try:
        tf.saved_model.save(module, str(path), module.serve, options)
        _write_warm_up(path / _WARM_UP_FILE, names)
    except tf.errors.OpError as error:
        raise OSError(f"{path.parent.parent} cannot be written: {error.message}") from error


def _write_warm_up(path: Path, names: tuple[str, ...]) -> None:
    """The server runs these requests before it takes any, so that the first caller is not slow."""
    path.parent.mkdir()
    story = "a b c d e\n" * 20
    texts = {"story": story, "words": story, "heads": "2 0 2 5 3\n" * 20, "question": "a b c"}
    with tf.io.TFRecordWriter(str(path)) as writer:
        for batch_size in (1, 8):
            request = predict_pb2.PredictRequest()
            request.model_spec.signature_name = "serving_default"
            for name in names:
                request.inputs[name].CopyFrom(tf.make_tensor_proto([texts[name]] * batch_size))
            log = prediction_log_pb2.PredictLog(request=request)
            writer.write(prediction_log_pb2.PredictionLog(predict_log=log).SerializeToString())
