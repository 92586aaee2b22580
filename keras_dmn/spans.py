"""How the tensors of a model that points at its answer say where something stands.

A *unit* is a stretch of text that an answer can be cut from. Sentences are the units from 1 up.
Units below 0 are answers that need not stand in the story. Headings have the unit 0, and are never
part of an answer.

A *span* is a row of three numbers: a unit, and its first and past-the-last character there.

A *token* is a row of five: the reader's id plus 1, the unit, the number of the heading's section,
and the token's first and past-the-last character in its unit.
"""

ID, UNIT, SECTION, START, END = range(5)

NO_ANSWER = -1

# What a batch's `supporting` says of a sentence. Any other has 0.
SUPPORTS, MAY_SUPPORT = 1, 2


def choice_unit(number: int) -> int:
    """Returns the unit of a choice such as "yes". Choices are numbered from 0."""
    return NO_ANSWER - 1 - number
