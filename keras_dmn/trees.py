"""Walks and checks dependency trees. The words of all sentences lie end to end in one vector."""

from typing import Any, NamedTuple

from keras import ops

FAULTS = (
    "",
    "a head is out of range. Heads count a sentence's words from 1, with 0 for the root.",
    "a sentence has no root. One of its words must have the head 0.",
    "a sentence has several roots. Only one of its words may have the head 0.",
    "a sentence's heads form a cycle, so some of its words do not lead to the root.",
)
_MOST_DOUBLINGS = 20


class Forest(NamedTuple):
    """A root is its own parent, and so is a word that is not a node or has no valid head."""

    parents: Any  # (words,) positions in the vector.
    depths: Any  # (words,) from 0 at a root, and -1 for what is not a node.
    faults: Any  # (sentences,) indices into `FAULTS`.


def read_forest(heads: Any, is_node: Any, sentences: Any, starts: Any) -> Forest:
    """Takes each word's head and sentence, and the position of each sentence's first word."""

    def count(is_counted: Any) -> Any:
        counted = ops.cast(is_counted & is_node, "int32")
        return ops.segment_sum(counted, sentences, ops.shape(starts)[0])

    lengths = count(is_node)
    is_in_range = (heads >= 0) & (heads <= ops.take(lengths, sentences))
    is_root = ops.equal(heads, 0)
    parents = ops.take(starts, sentences) + heads - 1
    parents = ops.where(is_node & is_in_range & ~is_root, parents, positions(heads))
    tops, depths = climb(parents)

    roots = count(is_root)
    faults = ops.where(count(~ops.take(is_root, tops)) > 0, 4, 0)
    faults = ops.where(roots > 1, 3, faults)
    faults = ops.where(ops.equal(roots, 0) & (lengths > 0), 2, faults)
    faults = ops.where(count(~is_in_range) > 0, 1, faults)
    is_sound = is_node & ops.equal(ops.take(faults, sentences), 0)
    return Forest(
        ops.where(is_sound, parents, positions(heads)), ops.where(is_sound, depths, -1), faults
    )


def climb(parents: Any) -> tuple[Any, Any]:
    """Follows `parents` to words that are their own, and returns those and the distances.

    Each turn doubles the reach, so a deep tree or a cycle takes few turns.
    """

    def is_below_the_top(turn: Any, above: Any, distances: Any) -> Any:
        return (turn < _MOST_DOUBLINGS) & ops.any(ops.not_equal(ops.take(above, above), above))

    def double(turn: Any, above: Any, distances: Any) -> tuple[Any, Any, Any]:
        return turn + 1, ops.take(above, above), distances + ops.take(distances, above)

    distances = ops.cast(ops.not_equal(parents, positions(parents)), "int32")
    start = (ops.array(0, "int32"), parents, distances)
    _, tops, distances = ops.while_loop(is_below_the_top, double, start)
    return tops, distances


def flattened(forest: Forest, max_depth: int) -> Forest:
    """Hangs each word below `max_depth` from its ancestor just above that depth."""
    is_deep = forest.depths >= max_depth
    ancestors, _ = climb(ops.where(is_deep, forest.parents, positions(forest.parents)))
    parents = ops.where(is_deep, ancestors, forest.parents)
    return Forest(parents, ops.minimum(forest.depths, max_depth), forest.faults)


def positions(vector: Any) -> Any:
    return ops.cumsum(ops.ones_like(vector, "int32")) - 1
