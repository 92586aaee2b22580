import dataclasses
from typing import TYPE_CHECKING, Any

import keras
import keras_tuner

from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.tuning import space

if TYPE_CHECKING:
    from keras_dmn.preprocessing.preprocessor import Preprocessor


class HyperModel(keras_tuner.HyperModel):
    """Offers a model's settings to any KerasTuner tuner.

    The space has `units`, `passes`, `dropout`, `l2` where the model takes it, `learning_rate` and
    `batch_size`. Each is a few choices around the model's default.

    Args:
        model_class: The class of the model to tune, such as `keras_dmn.LinkedDMN`.
        preprocessor: The model's `Preprocessor`, or `None` for a model that needs none.
        **fixed: Arguments of the model, and `learning_rate` or `batch_size`. Each of these has the
            same value in every trial.

    Example:

    ```python
    import keras_dmn
    import keras_tuner

    train = [{"story": "Ada ran to the barn.", "question": "Where is Ada?", "answer": "barn"}]
    preprocessor = keras_dmn.Preprocessor.from_data(train)
    hypermodel = keras_dmn.HyperModel(keras_dmn.LinkedDMN, preprocessor, units=8, passes=1)
    tuner = keras_tuner.RandomSearch(hypermodel, "val_accuracy", max_trials=10, overwrite=True)
    tuner.search_space_summary()  # Then call tuner.search(train, validation_data=...).
    ```
    """

    def __init__(
        self,
        model_class: type[MemoryNetwork],
        preprocessor: "Preprocessor | None" = None,
        **fixed: Any,
    ) -> None:
        super().__init__()
        if not (isinstance(model_class, type) and issubclass(model_class, MemoryNetwork)):
            raise ValueError(
                "`model_class` must be a class such as `keras_dmn.DMNPlus`. "
                f"Received: model_class={model_class!r}"
            )
        self._model_class: Any = model_class
        self._fixed = fixed if preprocessor is None else fixed | {"preprocessor": preprocessor}

    def build(self, hp: keras_tuner.HyperParameters) -> MemoryNetwork:
        options = space.choose(hp, self._model_class, self._fixed) | self._fixed
        recipe = {name: options.pop(name) for name in space.RECIPE_SETTINGS}
        model = self._model_class(**options)
        model.recipe = dataclasses.replace(model.recipe, **recipe)
        model.compile()
        model.optimizer.build(model.trainable_variables)  # A tuner loads its state back too.
        return model

    def fit(
        self, hp: keras_tuner.HyperParameters, model: MemoryNetwork, *args: Any, **kwargs: Any
    ) -> keras.callbacks.History:
        """Trains one trial's model, and stops early if its loss is no longer a number.

        Args:
            hp: The trial's settings. Its `batch_size` applies only to raw examples.
            model: The model that `build` returned.
            *args: The arguments that were given to the tuner's `search`.
            **kwargs: The same, by name.

        Returns:
            The Keras `History`.
        """
        kwargs["callbacks"] = [*kwargs.get("callbacks", []), keras.callbacks.TerminateOnNaN()]
        return model.fit(*args, **kwargs)
