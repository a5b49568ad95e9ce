"""Yes and no, also as spreadsheets write them in other languages."""

import re

import numpy as np

_YES = """true t yes y 1 wahr vrai verdadero vero verdadeiro waar sant sann sand tosi prawda pravda
    igaz doğru истина αληθές ja oui sí si sì sim tak"""
_NO = """false f no n 0 falsch faux falso onwaar falskt usann falsk epätosi fałsz nepravda hamis
    yanlış yanliş ложь ψευδές nein non não nee nej nei nie"""
_FLAGS = dict.fromkeys(_YES.casefold().split(), 1.0) | dict.fromkeys(_NO.casefold().split(), 0.0)
_FLAGS |= dict.fromkeys(("", "nan", "na"), np.nan)


def to_flag(text: str) -> float | None:
    """1 for yes, 0 for no, NaN for an empty cell, and None for anything else."""
    return _FLAGS.get(re.sub(r"[.,]0+$", "", text.casefold()))
