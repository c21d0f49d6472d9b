"""LaTeX (tex), by way of HTML. A command that is not known stays as it is written, since it may stand for anything."""

import contextlib
import html
import logging
import re
from collections import deque
from typing import Any

from pylatexenc import latex2text, latexwalker, macrospec

from research_agent.documents.blocks import Document
from research_agent.documents.builder import check_text
from research_agent.documents.html.reader import read_fragment

logging.getLogger("pylatexenc").addHandler(logging.NullHandler())
# Commands, their arguments as pylatexenc writes them, and what they become. A comment names a file that is not read.
_GROUPS = [
    ("title", "[{", "<h1>#2</h1>"), ("part chapter section", "*[{", "<h2>#3</h2>"), ("author date", "[{", "<p>#2<p>"),
    ("subsection frametitle", "*[{", "<h3>#3</h3>"), ("subsubsection paragraph", "*[{", "<h4>#3</h4>"),
    ("emph textbf textit texttt textsc textrm textsf text mbox underline mathrm mathbf num url ensuremath", "{", "#1"),
    ("textcolor href", "[{{", "#3"), ("multirow resizebox", "*[{{{", "#5"), ("item", "[", "<li>#1 "),
    ("multicolumn", "{{{", '<td colspan="#1">#3'), ("footnote thanks", "[{", " (Footnote: #2)"), ("par", "", "<p>"),
    ("frac dfrac tfrac", "{{", " (#1)/(#2)"), ("SI qty", "[{{", "#2 #3"), ("textsuperscript", "{", "<sup>#1</sup>"),
    ("cite citep citet ref eqref autoref cref Cref bibitem", "*[[{", "[#4]"), ("today", "", "\\today"),
    ("caption", "*[{", "<p><caption>#3</caption><p>"), ("textless", "", "&lt;"), ("textgreater", "", "&gt;"),
    ("input include subfile includepdf lstinputlisting verbatiminput", "*[{", "<!--#3-->\\input{#3}"),
    ("import subimport", "*{{", "<!--#2#3-->\\input{#2#3}"),
    ("textsubscript", "{", "<sub>#1</sub>"), ("hypertarget", "{{", "#2"),
    ("hspace vspace", "*{", " "), ("setlength setcounter rule", "[{{", " "),
    ("label index includegraphics bibliography bibliographystyle color cline phantom sout todo", "*[{", ""),
    ("maketitle tableofcontents centering raggedright raggedleft noindent newpage clearpage appendix left right "
     "hline toprule midrule bottomrule endhead endfoot endlastfoot bf it em tt rm sc bfseries itshape xspace "
     "tiny scriptsize footnotesize small normalsize large Large LARGE newblock", "", ""),
]  # fmt: skip
_COMMANDS = {name: (args, becomes) for names, args, becomes in _GROUPS for name in names.split()}
_RAW = re.compile(
    r"(?s)\\begin\{(verbatim|lstlisting|minted|comment|tikzpicture)\}(.*?)\\end\{\1\}|\\iffalse\b.*?\\(?:fi|else)\b"
    r"|\\(?:url|href)\{[^{}\s]*\}|\\cmidrule(?:\(\w*\))?\{.*?\}|\\endfirsthead.*?\\endhead"
    r"|\\def(\\[a-zA-Z]+)((?:#\d)*)|\\input +([\w./-]+)|\\[^a-z]|%[^\n]*"
)
_SYMBOLS = latex2text.LatexNodes2Text()


def read_latex(text: str, url: str) -> Document:
    context = latexwalker.get_default_latex_context_db()
    macros = [macrospec.MacroSpec(name, args) for name, (args, _) in _COMMANDS.items()]
    tables = [macrospec.EnvironmentSpec(name, "[{") for name in ("tabular", "longtable", "minipage", "thebibliography")]
    context.add_context_category("ours", macros, tables, prepend=True)
    nodes = latexwalker.LatexWalker(_RAW.sub(_prepared, re.sub(r"\r\n?", "\n", text)), context).get_latex_nodes()[0]
    own = dict[str, tuple[int, str]]()
    if bodies := [node for node in nodes if getattr(node, "environmentname", "") == "document"]:
        kept = ("title", "author", "date", "newcommand", "renewcommand", "providecommand")
        nodes = [*(node for node in nodes if getattr(node, "macroname", "") in kept), bodies[0]]
    document = read_fragment(page := re.sub(r"<td>\s*(?=<td c)", "", _html(nodes, own)), url)
    document.unread += [f"the included file {name} is not opened" for name in re.findall("(?s)<!--(.*?)-->", page)]
    return document


def _prepared(found: re.Match[str]) -> str:
    """Settles what the parser would misread: code, what is switched off, a % in an address, TeX's \\def and \\input."""
    if found[1] in ("verbatim", "lstlisting", "minted"):
        return f"\\begin{{verbatim}}{found[2]}\\end{{verbatim}}"
    if found[3]:
        return f"\\newcommand{{{found[3]}}}[{len(found[4]) // 2}]"
    if found[5]:
        return f"\\input{{{found[5]}}}"
    if found[0].startswith(("\\url", "\\href")):
        return re.sub(r"(?<!\\)([%&])", r"\\\1", found[0]).replace("~", "\\textasciitilde ")
    return "" if found[0].startswith(("\\begin", "\\iffalse", "\\cmidrule", "\\end")) else found[0]


def _html(nodes: list[Any], own: dict[str, tuple[int, str]], in_table: bool = False) -> str:
    """`own` holds the commands that the file defines: how many arguments each takes, and what it becomes."""
    parts, left = [""], deque(filter(None, nodes))
    while left:
        node = left.popleft()
        name, args = getattr(node, "macroname", ""), getattr(getattr(node, "nodeargd", None), "argnlist", None) or []
        if name.endswith("command") and len(args) == 5:
            defined, takes = (re.sub(r"\W", "", arg.latex_verbatim()) if arg else "0" for arg in args[1:3])
            own |= {} if args[3] or not takes.isdigit() else {defined: (int(takes), _html(args[4:], own))}
        elif name in own or name in _COMMANDS:
            count, becomes = own.get(name) or (0, _COMMANDS[name][1])
            if name in own:  # the parser may know its name, and have taken more arguments than it has
                args = [arg for arg in args if arg]
                becomes += "".join(f"#{at + 1}" for at in range(count, len(args)))
            while len(args) < count and left and isinstance(left[0], latexwalker.LatexGroupNode):
                args.append(left.popleft())
            given = {f"#{at}": _html([arg], own) for at, arg in enumerate(args, 1) if f"#{at}" in becomes}
            parts.append("".join(given.get(piece, piece) for piece in re.split(r"(#\d)", becomes)))
            parts.append(" " if becomes and getattr(node, "macro_post_space", "") and not args else "")
            check_text(len(parts[-2]))
        elif name in ("\\", "tabularnewline") or getattr(node, "specials_chars", "") == "&":
            parts.append(("<tr><td>" if name else "<td>") if in_table else "<br>" if name else " &amp; ")
        elif (code := getattr(getattr(node, "nodeargd", None), "verbatim_text", None)) is not None:
            parts.append(html.escape(code) if name else f"<pre>{html.escape(code)}</pre>")
        elif kind := getattr(node, "environmentname", ""):
            inner = _html(node.nodelist, own, is_table := kind.startswith(("tabular", "longtable")))
            if "<table>" in inner and (caption := re.search(r"(?s)<caption>.*?</caption>", inner)) and "table" in kind:
                inner = inner.replace(caption[0], "").replace("<table>", f"<table>{caption[0]}")
            tag = {"itemize": "ul", "description": "ul", "enumerate": "ol"}.get(kind, "div")
            parts.append(f"<table><tr><td>{inner}</table>" if is_table else f"<{tag}>{inner}</{tag}>")
        elif hasattr(node, "nodelist"):
            inner, before = _html(node.nodelist, own), parts[-1]
            follows_command = re.search(r"\\[a-zA-Z]+\*?(\[.*\])?$|\}$", before[-80:])
            is_argument = follows_command and inner and node.delimiters[0] == "{"
            is_long_power = before.endswith(("^", "_")) and not re.fullmatch(r"-?[\w.]+", inner)
            parts.append(f"{{{inner}}}" if is_argument else f"({inner})" if is_long_power else inner)
        else:
            parts.append(re.sub(r"\n\s*\n", "<p>", html.escape(_words(node, name), quote=False)))
    return "".join(parts)


def _words(node: Any, name: str) -> str:
    """The library drops a command that it does not know, and the degree of a root."""
    with contextlib.suppress(LookupError, AttributeError, TypeError):  # an argument is missing
        if ((words := _SYMBOLS.node_to_text(node)) or not name.isalpha()) and not (name == "sqrt" and node.nodeoptarg):
            return str(words)
    return str(node.latex_verbatim())
