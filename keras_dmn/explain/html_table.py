"""An answer as HTML for notebooks and the playground: its text, its evidence, and a shaded table.

The styles are inline, because a notebook may drop a style sheet.
"""

from html import escape

from keras_dmn.explain.evidence import quotes
from keras_dmn.explain.findings import Findings
from keras_dmn.explain.text import (
    LONG_STORY,
    MOST_NAMED_WORDS,
    Pieces,
    dropped_note,
    fact_name,
    legend,
    places_of,
    spoken,
    unknown_note,
    with_layout,
)

_AS_TYPED = "text-align: start; white-space: pre-wrap; overflow-wrap: anywhere"
_TITLE = '<p class="title" style="font-weight: bold">{}</p>'
_MARK = '<mark style="background: #fde68a; color: #1c1917">{}</mark>'


def answer_html(answer: Findings) -> str:
    dropped = dropped_note(answer)
    parts = [
        _typed("p", "asked", _shown(answer.question)),
        _typed(
            "p",
            "answer" if answer.answerable else "answer declined",
            f'<strong style="font-size: 1.6em">{_shown(spoken(answer))}</strong>',
        ),
        f'<p class="confidence"><small>confidence {answer.confidence:.1%}</small></p>',
        f'<p class="notice">{escape(dropped)}</p>' if dropped else "",
        _tagged_words(answer) if answer.tags else _evidence(answer),
        _unknown_words(answer),
        _passes(answer),
    ]
    # The classes keep a notebook from reading text between dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _evidence(answer: Findings) -> str:
    items = "".join(
        f'<li value="{place}">{_typed("div", "quote", _marked(pieces))}</li>'
        for place, pieces in quotes(answer)
    )
    return items and f'{_TITLE.format("Evidence")}<ol class="evidence">{items}</ol>'


def _marked(pieces: Pieces) -> str:
    return "".join((_MARK if is_answer else "{}").format(_shown(p)) for p, is_answer in pieces)


def _tagged_words(answer: Findings) -> str:
    words = " ".join(
        '<span style="display: inline-block; text-align: center; margin: 0 0.3em 0.5em 0">'
        f"{_shown(word)}<br><small>{_shown(tag)}</small></span>"
        for word, tag in zip(answer.sentences, answer.tags or [], strict=True)
    )
    return _TITLE.format("Each word with its tag") + _typed("p", "tagged", words)


def _unknown_words(answer: Findings) -> str:
    """Names them apart from the story, where any mark would pass for evidence."""
    words = answer.unknown_spellings
    if len(words) <= MOST_NAMED_WORDS:
        note = _shown(unknown_note(answer))
        return note and f'<p class="unknown"><small>{note}</small></p>'
    return (
        f'<details class="unknown"><summary>{len(words):,} words are unknown to the model</summary>'
        f"{_typed('p', 'words', _shown(', '.join(words)))}</details>"
    )


def _passes(answer: Findings) -> str:
    passes, count = answer.attention.shape
    name = fact_name(answer)
    titles = "".join(f'<th scope="col">Pass {n + 1}</th>' for n in range(passes))
    label = "Tag" if answer.tags else "No."
    rows = [
        f'<tr>{titles}<th scope="col" class="label">{label}</th>'
        f'<th scope="col" class="fact" style="text-align: start">{name.capitalize()}</th></tr>'
    ]
    for number, (place, fact) in enumerate(zip(places_of(answer), answer.sentences, strict=True)):
        is_evidence = place in answer.evidence and name == "sentence"
        label = _shown(answer.tags[number]) if answer.tags else f"{'* ' * is_evidence}{place}"
        rows.append(
            f"<tr>{''.join(map(_cell, answer.attention[:, number]))}"
            f'<th scope="row" class="label">{label}</th>{_typed("td", "fact", _shown(fact))}</tr>'
        )
    return (
        f'<details class="passes"{" open" * (count <= LONG_STORY)}>'
        '<summary><span style="font-weight: bold">Pass by pass</span>, '
        f"over {count:,} {name}{'s' * (count != 1)}</summary>"
        f'<p class="legend"><small>{escape(" ".join(legend(answer)))}</small></p>'
        f"<table>{''.join(rows)}</table></details>"
    )


def _typed(tag: str, classes: str, content: str) -> str:
    """Gives users' text a block of its own, so that it has its own direction."""
    return f'<{tag} class="{classes}" dir="auto" style="{_AS_TYPED}">{content}</{tag}>'


def _shown(text: str) -> str:
    return escape(with_layout(text))


def _cell(weight: float) -> str:
    style = f"text-align: right; background: rgba(59, 130, 246, {0.75 * weight:.2f})"
    return f'<td style="{style}">{f"{weight:.0%}" if weight > 0.005 else "·"}</td>'
