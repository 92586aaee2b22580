"""How each model is trained unless the caller says otherwise."""

import math
from dataclasses import dataclass
from typing import Any

import keras

from keras_dmn import arguments
from keras_dmn.training.braked_muon import BrakedMuon
from keras_dmn.training.callbacks import WarmUpAndDecay

RECIPES = ["paper", "modern"]


@dataclass(frozen=True)
class Recipe:
    """The papers' recipe: Adam at a fixed rate, until `patience` epochs bring no lower loss."""

    batch_size: int = 128
    answer_batch_size: int = 128  # For validation and for answering.
    learning_rate: float = 0.001
    patience: int | None = 60  # With the paper's 20, task 2 stops while it is still improving.
    balances_tasks: bool = False
    disguises_words: bool = False
    swaps_names: bool = False
    has_penalty: bool = True  # Whether a model's `l2` applies.

    def epochs(self, examples: int, epoch_size: int, tasks: int) -> int:
        """Returns the most epochs to train for."""
        return 256

    def optimizer(self) -> keras.optimizers.Optimizer:
        return keras.optimizers.Adam(self.learning_rate)

    def schedule(self) -> list[keras.callbacks.Callback]:
        """Returns the callbacks that change the learning rate."""
        return []


@dataclass(frozen=True)
class ScheduledRecipe(Recipe):
    """AdamW with a warm-up and a decay to zero, on balanced tasks."""

    batch_size: int = 64
    learning_rate: float = 0.002
    patience: int | None = None  # The last errors go only as the rate falls.
    balances_tasks: bool = True
    weight_decay: float = 0.01
    draws: int = 150_000  # For one task.
    settling_steps: int = 0

    def epochs(self, examples: int, epoch_size: int, tasks: int) -> int:
        draws = max(3 * examples, self.draws * math.sqrt(min(tasks, 20)))
        return min(math.ceil(draws / epoch_size), max(100, math.ceil(3 * examples / epoch_size)))

    def optimizer(self) -> keras.optimizers.Optimizer:
        return keras.optimizers.AdamW(
            self.learning_rate,
            weight_decay=self.weight_decay,
            beta_2=0.99,
            global_clipnorm=1.0,
        )

    def schedule(self) -> list[keras.callbacks.Callback]:
        return [WarmUpAndDecay(self.settling_steps)]


@dataclass(frozen=True)
class ModernRecipe(ScheduledRecipe):
    """For the papers' models: Muon on that schedule, with examples whose names are swapped."""

    batch_size: int = 128
    learning_rate: float = 0.004
    weight_decay: float = 0.1
    draws: int = 400_000
    swaps_names: bool = True
    has_penalty: bool = False
    on_adamw: str = "decoder"  # The layer that gets AdamW, as word vectors do.

    def optimizer(self) -> keras.optimizers.Optimizer:
        return keras.optimizers.Muon(**self._options())  # It leaves plateaus on which Adam stalls.

    def _options(self) -> dict[str, Any]:
        return {
            "learning_rate": self.learning_rate,
            "weight_decay": self.weight_decay,
            "adam_weight_decay": self.weight_decay,
            "adam_beta_2": 0.99,
            "global_clipnorm": 1.0,
            "exclude_layers": [self.on_adamw],
        }


@dataclass(frozen=True)
class ModernTreeRecipe(ModernRecipe):
    """At the full rate, a TreeLSTM learns to forget names before the memory learns to use them."""

    tree_share: float = 0.03  # Of the learning rate.

    def optimizer(self) -> keras.optimizers.Optimizer:
        return BrakedMuon(braked_layer="tree_lstm", share=self.tree_share, **self._options())


@dataclass(frozen=True)
class WritingRecipe(ModernRecipe):
    """For LinkedDMN with an attending decoder, whose own matrices gain from Muon too."""

    draws: int = 150_000
    swaps_names: bool = False
    disguises_words: bool = True
    on_adamw: str = "classifier"


@dataclass(frozen=True)
class AdaptingRecipe(ScheduledRecipe):
    """The same schedule for a few epochs of small batches, as suits a pretrained reader."""

    batch_size: int = 8
    answer_batch_size: int = 16
    balances_tasks: bool = False

    def epochs(self, examples: int, epoch_size: int, tasks: int) -> int:
        return min(max(math.ceil(3000 / epoch_size), 2), 20)


def named_recipe(name: str, papers: Recipe, modern: Recipe) -> Recipe:
    return modern if arguments.one_of("recipe", name, RECIPES) == "modern" else papers
