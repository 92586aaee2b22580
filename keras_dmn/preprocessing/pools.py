"""Keeps encoded examples in memory or, if they are too many, on disk."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from keras_dmn import files
from keras_dmn.preprocessing.batching import Block, EncodedExamples, natural_order

POOL_BYTES = 128 * 2**20


class Pools:
    """Examples in pools of at most about `POOL_BYTES`, of which one is in memory at a time.

    Blocks are dealt out to the pools in turn, so each pool has examples from all over the data.
    """

    def __init__(
        self, blocks: Iterable[Block], join: Callable[[list[Block], list[str]], EncodedExamples]
    ) -> None:
        self._join = join
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._files: list[Path] = []
        self.highest: Counter[str] = Counter()  # The largest value under each name.
        self.example_count = size = 0
        self._is_weighted = False
        waiting, names = [], set()
        for block in blocks:
            waiting.append(block)
            names.update(block["task_names"].tolist())
            self.example_count += len(block["task"])
            self._is_weighted |= bool(np.any(block["sample_weight"] != 1))
            for name, vector in block.items():
                if vector.dtype.kind == "i":
                    self.highest[name] = max(self.highest[name], int(vector.max(initial=0)))
            size += sum(vector.nbytes for vector in block.values())
            while size > POOL_BYTES and waiting:
                self._write(waiting.pop(0))
        self.task_names = sorted(names, key=natural_order)
        self._count = min(-(-size // POOL_BYTES), max(len(self._files), 1))
        self._held = {0: join(waiting, self.task_names)} if waiting else {}

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> EncodedExamples:
        if not 0 <= number < self._count:
            raise IndexError(number)
        if (pool := self._held.get(number)) is None:
            self._held = {}
            blocks = [_read(path) for path in self._files[number :: self._count]]
            pool = self._join(blocks, self.task_names)
            pool.is_weighted = self._is_weighted  # The batches of all pools have the same keys.
            self._held = {number: pool}
        return pool

    def _write(self, block: Block) -> None:
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="keras-dmn-")
        self._files.append(Path(self._folder.name, f"{len(self._files)}.npz"))
        with files.writing(self._files[-1]):
            np.savez(self._files[-1], **block)  # type: ignore[arg-type]


def _read(path: Path) -> Block:
    with np.load(path) as arrays:
        return dict(arrays)
