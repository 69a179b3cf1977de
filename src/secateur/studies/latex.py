"""The tables of a report in LaTeX that needs no package, and that any engine compiles."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from secateur.common.wording import printable
from secateur.studies.table import Table

_ROWS = 30  # of a float, which cannot run over the end of a page
_MACROS = r"""% A table that is wider than the text is scaled down if the document loads graphicx.
% Otherwise it stands out into the margins, in tiny print if the paper is too narrow.
\providecommand{\studyfit}[1]{\sbox0{#1}%
  \ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{#1}}\fi
  \else\ifdim\wd0>0.9\paperwidth\sbox0{\tiny#1}\fi\fi
  \ifdim\wd0>\paperwidth\GenericWarning{}{Warning: a table is cut off; load graphicx}\fi
  \makebox[\linewidth]{\usebox0}}
% A character that the font may lack is shown by its code.
\providecommand{\studychar}[2]{%
  \ifdefined\Umathchar\iffontchar\font`#1 #1\else{[}U+#2{]}\fi\else{[}U+#2{]}\fi}"""
_GREEK = """alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi - pi rho
    varsigma sigma tau upsilon varphi chi psi omega"""
_SIGNS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "\u00d7": r"$\times$",
    "\u2013": r"\textendash{}",
    "\u2014": r"\textemdash{}",
    "\u2019": "{'}",
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: "{" + sign + "}" for sign in "[]*"},  # a row's end would take them for its options
    **{
        letter: rf"\{name}{{}}"
        for letter, name in zip("ßæÆœŒøØłŁ", "ss ae AE oe OE o O l L".split(), strict=True)  # noqa: SIM905
    },
    **{chr(at): rf"$\{name}$" for at, name in enumerate(_GREEK.split(), 0x3B1) if name != "-"},
}
_ACCENTS = dict(  # those that the default font has
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def document(notes: Sequence[str], tables: Sequence[Table]) -> str:
    r"""Write a file for `\input`, with the notes as comments."""
    comments = "\n".join(f"% {printable(note)}" for note in notes)
    floats = [text for table in tables for text in _floats(table)]
    return "\n\n".join([comments, _MACROS, *floats]) + "\n"


def escaped(text: str) -> str:
    """Escape a text, and keep its hyphens from joining into dashes."""
    signs = map(_sign, unicodedata.normalize("NFC", printable(text)))
    return re.sub(r"-(?=-)", r"-\\kern0pt", "".join(signs))


def _floats(table: Table) -> Iterator[str]:
    filled = table.filled()
    columns = [
        [escaped(heading), *map(escaped if is_text else _number, cells)]
        for is_text, (heading, *cells) in filled
    ]
    heading, *rows = (" & ".join(line) + r" \\" for line in zip(*columns, strict=True))
    alignment = "".join("l" if is_text else "r" for is_text, _ in filled)
    for first in range(0, len(rows), _ROWS):
        caption = f"{table.title}, continued." if first else f"{table.title}. {table.caption}"
        lines = [
            r"\begin{table}[htbp]",
            rf"\caption[{table.title}]{{{escaped(caption)}}}",
            *[rf"\label{{tab:{table.name}}}"] * (not first),
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}\smallskip",
            rf"\studyfit{{\begin{{tabular}}{{{alignment}}}",
            *(r"\hline", heading, r"\hline", *rows[first : first + _ROWS], r"\hline"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
        # LaTeX holds only so many floats that wait for their place.
        yield "\n".join(lines + [r"\clearpage"] * (first % (6 * _ROWS) == 5 * _ROWS))


def _number(text: str) -> str:
    return "--" if text == "-" else re.sub(r"^-", "$-$", text)


def _sign(sign: str) -> str:
    if sign in _SIGNS or sign.isascii():
        return _SIGNS.get(sign, sign)
    parts = unicodedata.normalize("NFD", sign)
    letter, mark = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and mark in _ACCENTS:
        return "\\" + _ACCENTS[mark] + "{" + {"i": r"\i"}.get(letter, letter) + "}"
    return rf"\studychar{{{sign}}}{{{ord(sign):04X}}}"
