"""Short stories of a fixed shape, for turns of phrase that involve several things at once.

A question in `vignettes.json` reads "phrasing; answer; sentences". The answer is a closed word,
the letters of the roles to copy, or empty. A phrasing may be the name of a list of questions.
"""

from .draft import Ask, Draft
from .grammar import load

_VIGNETTES: list[dict] = load("vignettes")


def write(d: Draft) -> None:
    vignette, roles = d.g.pick(_VIGNETTES), {}
    d.aside(0.08)
    told = d.tell(vignette["story"], roles)
    d.aside(0.25)
    for line in vignette["questions"]:
        phrasing, answer, sentences = (part.strip() for part in line.split(";"))
        key, *letters = phrasing.split()
        # A question that does not name A cannot call a thing "his".
        named = "{A" in phrasing or "{a}" in phrasing
        asked = {letter: role for letter, role in roles.items() if letter != "A" or named}
        if key.startswith("now_"):
            # "now_at T=U P=K" asks that question with U for its T and K for its P.
            asked = {each[0]: d.role(roles, each[-1]) for each in letters}
            phrasing = d.g.phrasing(key)
        copied = [roles[letter] for letter in answer] if answer.isupper() else answer
        d.asks.append(Ask(phrasing, asked, copied, tuple(told[int(i)] for i in sentences)))
