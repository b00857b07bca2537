"""Render a page's tables and notes as LaTeX, which compiles by itself and can be `\\input` into a paper."""

import unicodedata
from string import Template

from hetero_bench.reports.pages.page import Block, Bullets, Entry, Page, Tabular

# Only a class defines \section, so the preamble is read only where there is none yet.
OPENING = r"""% Compile this file, or \input it into a document that loads booktabs and graphicx.
\ifdefined\section
  \def\heterobenchend{}
\else
  \documentclass{article}
  \usepackage{booktabs,graphicx}
  \addtolength{\textwidth}{4cm}\addtolength{\oddsidemargin}{-2cm}
  \def\heterobenchend{\end{document}}
  \begin{document}
\fi
"""
BARE = Template(r"""% \input this into a document that loads booktabs. With graphicx, a table that is too wide shrinks.
\begin{$float}[t]
\centering
\caption{$caption}
\label{tab:$label}\smallskip
\sbox0{\$size\setlength{\tabcolsep}{${gap}pt}%
\begin{tabular}{@{}$columns@{}}
\toprule
$header \\
\midrule
$rows\bottomrule
\end{tabular}}%
\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi
\usebox0
\end{$float}
""")
# The most that fit one column of a page; the whole page at the usual size; and the whole page at the usual spacing.
NARROW_COLUMNS, ROOMY_COLUMNS, CROWDED_COLUMNS = 3, 8, 10
ROWS_A_PAGE = 16  # of three lines each; a float cannot break

SYMBOLS = "backslash pm times dagger ddagger mathsection alpha tau rho"
LETTERS = {
    **{letter: f"\\{letter}" for letter in "&%#_"},
    **{letter: f"{{{letter}}}" for letter in "[]*`"},  # no optional argument, starred command or ligature
    **{letter: f"${letter}$" for letter in "<>|"},
    **{letter: rf"\texttt{{\char{ord(letter)}}}" for letter in '$"~^{}'},
    **{letter: f"$\\{name}$" for letter, name in zip("\\±×†‡§ατρ", SYMBOLS.split(), strict=True)},
    **{letter: f"\\{name}{{}}" for letter, name in zip("ßøØæÆœłŁ…", "ss o O ae AE oe l L dots".split(), strict=True)},  # noqa: SIM905
    "-": "-{}",
    "–": "--",
    "−": "$-$",
}
ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def render(page: Page) -> str:
    return OPENING + "".join(map(_block, page.blocks)) + "\\heterobenchend\n"


def render_bare(table: Tabular, label: str) -> str:
    """Render one float with the values alone. Nine graphs fit the width of a two-column page."""
    is_wide = len(table.header) > NARROW_COLUMNS
    rows = [" & ".join(map(_compact, row)) + " \\\\\n" for row in table.sections[0]]
    return BARE.substitute(
        float="table*" if is_wide else "table",
        size="scriptsize" if len(table.header) > ROOMY_COLUMNS else "small",
        gap=1.5 if len(table.header) > CROWDED_COLUMNS else 4,
        caption=escape(table.caption),
        label=label,
        columns="l" * table.labels + "c" * (len(table.header) - table.labels),
        header=" & ".join(map(escape, table.header)),
        rows="".join(rows),
    )


def _compact(entry: Entry) -> str:
    value, _, spread = entry.text.partition(" ± ")
    text = _styled(entry, escape(value))
    if spread:
        text += f"{{\\tiny$\\mkern-1mu\\pm\\mkern-1mu${escape(spread)}}}"
    return f"{text}\\rlap{{\\textsuperscript{{{escape(entry.marks)}}}}}" if entry.marks else text


def _styled(entry: Entry, text: str) -> str:
    if entry.bold:
        return f"\\textbf{{{text}}}"
    return f"\\underline{{{text}}}" if entry.underlined else text


def escape(text: str) -> str:
    """A letter that pdfLaTeX's standard fonts lack is given by its code point."""
    return "".join(map(_letter, unicodedata.normalize("NFC", " ".join(text.split()))))


def _letter(letter: str) -> str:
    if letter in LETTERS or (letter.isascii() and letter.isprintable()):
        return LETTERS.get(letter, letter)
    base, *accents = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in ACCENTS:
        return f"\\{ACCENTS[accents[0]]}{{{base}}}"
    return f"(U+{ord(letter):04X})"


def _block(block: Block) -> str:
    match block:
        case Tabular():
            rows = [_row(row) for section in block.sections for row in section]
            if block.rows and block.footer:
                rows[len(block.rows)] = "\\midrule\n" + rows[len(block.rows)]
            step = ROWS_A_PAGE if len(block.rows) > ROWS_A_PAGE else max(1, len(rows))
            return "".join(_float(block, rows[start : start + step]) for start in range(0, len(rows), step))
        case Bullets(items):
            return "".join(map(_block, items))
        case str():
            return f"\n{{\\small\\noindent {escape(block)}\\par}}\n"
    return ""


def _float(table: Tabular, rows: list[str]) -> str:
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    return (
        f"\n\\begin{{table}}[htbp]\n\\centering\n\\caption{{{escape(table.caption)}}}\n"
        "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%\n"
        f"\\begin{{tabular}}{{{columns}}}\n\\toprule\n{_row(list(map(Entry, table.header)))}\\midrule\n"
        f"{''.join(rows)}\\bottomrule\n\\end{{tabular}}}}\n\\end{{table}}\n"
    )


def _row(entries: list[Entry]) -> str:
    """The details take rows of their own, which an author can delete."""
    lines = [[_styled(entry, escape(entry.text)) + escape(entry.marks) for entry in entries]]
    for depth in range(max(len(entry.details) for entry in entries)):
        lines.append([f"\\scriptsize {escape(e.details[depth])}" if depth < len(e.details) else "" for e in entries])
    return "".join(" & ".join(line) + " \\\\\n" for line in lines)
