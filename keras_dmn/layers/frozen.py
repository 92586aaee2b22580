"""Stock layers whose weights come from a checkpoint, and so are neither trained nor saved."""

from typing import Any

import keras
from keras import ops


class Frozen(keras.layers.Layer):
    """Makes the layer that it is mixed into train and save nothing but its LoRA adapters."""

    def add_weight(self, *args: Any, **kwargs: Any) -> Any:
        # Unlike `trainable = False`, this outlasts a parent's `trainable = True`.
        if not kwargs["name"].startswith("lora_"):
            kwargs["trainable"] = False
        return super().add_weight(*args, **kwargs)

    def _adapters(self) -> list[Any]:
        return [weight for weight in self.weights if weight.name.startswith("lora_")]

    def save_own_variables(self, store: Any) -> None:
        for weight in self._adapters():
            store[weight.name] = weight

    def load_own_variables(self, store: Any) -> None:
        expected, found = sorted(weight.name for weight in self._adapters()), sorted(store.keys())
        if found != expected:
            raise ValueError(
                f"The file must hold the adapters {expected} for `{self.name}`. Received: {found}"
            )
        for weight in self._adapters():
            weight.assign(store[weight.name])


class FrozenEmbedding(Frozen, keras.layers.Embedding):
    """It stays in float32, or mixed precision would convert the whole table on each call."""

    def __init__(self, rows: int, units: int, name: str) -> None:
        super().__init__(rows, units, embeddings_initializer="zeros", dtype="float32", name=name)
        self.build()


class FrozenDense(Frozen, keras.layers.Dense):
    """Takes a matrix with one row for each token."""

    def __init__(self, inputs: int, units: int, **kwargs: Any) -> None:
        super().__init__(units, kernel_initializer="zeros", **kwargs)
        self.build((None, inputs))

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        # The property `kernel` would add the adapters in, which costs a whole kernel's gradient.
        kernel = next(weight for weight in self.weights if weight.name == "kernel")
        outputs = ops.add(ops.matmul(inputs, kernel), self.bias)
        if self.lora_enabled:
            outputs += ops.matmul(ops.matmul(inputs, self.lora_kernel_a), self.lora_kernel_b)
        return outputs


class FrozenNormalization(Frozen, keras.layers.LayerNormalization):
    """Takes a matrix with one row for each token, in fewer passes over it than the stock layer."""

    def __init__(self, units: int, epsilon: float, **kwargs: Any) -> None:
        super().__init__(epsilon=epsilon, autocast=False, **kwargs)
        self.build((None, units))

    def call(self, inputs: Any) -> Any:
        centred = ops.cast(inputs, "float32")
        centred -= ops.mean(centred, -1, keepdims=True)
        scale = ops.rsqrt(ops.mean(ops.square(centred), -1, keepdims=True) + self.epsilon)
        return ops.cast(ops.add(centred * scale * self.gamma, self.beta), self.compute_dtype)
