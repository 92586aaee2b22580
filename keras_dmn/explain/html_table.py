"""An answer as a shaded HTML table, for notebooks and the playground."""

from html import escape

from keras_dmn.explain.findings import Findings
from keras_dmn.explain.text import fact_numbers, fact_pieces, notes, printable, spoken

_UNKNOWN = '<span style="text-decoration: underline dotted" title="unknown word">{}</span>'
_TEXT = '<td dir="auto" style="text-align: start">{}</td>'


def answer_html(answer: Findings) -> str:
    passes = "".join(f"<th>Pass {n + 1}</th>" for n in range(len(answer.attention)))
    rows = [f"<tr>{passes}{'<th>Tag</th>' * bool(answer.tags)}{_TEXT.format('')}</tr>"]
    labels = fact_numbers(answer)
    for number, pieces in enumerate(fact_pieces(answer)):
        tag = _TEXT.format(_shown(answer.tags[number])) if answer.tags else ""
        text = labels[number] + "".join(
            (_UNKNOWN if mark else "{}").format(escape(p)) for p, mark in pieces
        )
        cells = "".join(map(_cell, answer.attention[:, number]))
        rows.append(f"<tr>{cells}{tag}{_TEXT.format(text)}</tr>")
    # The classes keep a notebook from reading text between dollar signs as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p>{_shown(answer.question)} <strong>{_shown(spoken(answer))}</strong> "
        f"<small>confidence {answer.confidence:.1%}</small></p>"
        f"<table>{''.join(rows)}</table>"
        f"{''.join(f'<p><small>{escape(note)}</small></p>' for note in notes(answer))}</div>"
    )


def _shown(text: str) -> str:
    return escape(printable(text))


def _cell(weight: float) -> str:
    style = f"text-align: right; background: rgba(59, 130, 246, {0.75 * weight:.2f})"
    return f'<td style="{style}">{f"{weight:.0%}" if weight > 0.005 else "·"}</td>'
