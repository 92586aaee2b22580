"""Scores a model task by task."""

from typing import Any

from keras_dmn.models.memory_network import MemoryNetwork
from keras_dmn.training.raw_examples import evaluation_batches


def score_by_task(model: MemoryNetwork, examples: Any) -> dict[str, Any]:
    """Returns the number of `examples` and the `accuracy`, in all and for each of `tasks`."""
    batches, task_names = evaluation_batches(model, examples, batch_size=None)
    model.evaluate(batches, verbose=0)
    right, seen = model.accuracy.counts()

    def score(right: int, seen: int) -> dict[str, Any]:
        return {"examples": int(seen), "accuracy": float(right / seen)}

    tasks = {name: score(right[n], seen[n]) for n, name in enumerate(task_names)}
    return score(right.sum(), seen.sum()) | {"tasks": tasks}
