from types import SimpleNamespace
from typing import Any

import keras

from keras_dmn import internals


@keras.saving.register_keras_serializable(package="keras_dmn")
class BrakedMuon(keras.optimizers.Muon):
    """Muon, except that one layer learns at a share of the rate, and with no weight decay.

    Args:
        braked_layer: A part of the path of each of that layer's weights.
        share: The layer's learning rate, as a share of the others'.
    """

    def __init__(self, *args: Any, braked_layer: str, share: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.braked_layer, self.share = braked_layer, share
        self.exclude_from_weight_decay()

    def exclude_from_weight_decay(self, var_list: Any = None, var_names: Any = None) -> None:
        super().exclude_from_weight_decay(var_list, var_names)
        # In a plain list, Keras would take these weights for the optimizer's own.
        self._excluded = SimpleNamespace(weights=list(var_list or ()), names=var_names)

    def build(self, var_list: Any) -> None:
        if not self.built:
            self._is_braked = [self.braked_layer in weight.path for weight in var_list]
            braked = [weight for weight in var_list if self.braked_layer in weight.path]
            super().exclude_from_weight_decay(braked + self._excluded.weights, self._excluded.names)
        super().build(var_list)

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        share = self.share if self._is_braked[internals.variable_index(self, variable)] else 1
        super().update_step(gradient, variable, learning_rate * share)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"braked_layer": self.braked_layer, "share": self.share}
