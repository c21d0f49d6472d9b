"""Transcripts, rtf, LaTeX, source code, notes and comments on slides."""

from pathlib import Path

import pytest
from files import placed, quotes, read_file, unzipped, zipped
from hypothesis import given, settings
from hypothesis import strategies as st

from research_agent.core.outcomes import CallFailed

VTT = """WEBVTT

NOTE The fee was 400.

a1
00:01.000 --> 00:03.000 align:left
<v Ida Holm>The <i>fee</i> is</v>

00:03.000 --> 00:05.000
<v Ida Holm>550 crowns &amp; rising</v>

01:00:05.000 --> 01:00:06.000
<v.loud Per>No.</v><v Eva>No.</v>
"""
SRT = """1
00:00:01,000 --> 00:00:03,000
Ida Holm: The fee is

2
00:00:03,000 --> 00:00:05,000
Ida Holm: {\\an8}550
crowns
3
00:00:05,000 --> 00:00:06,000
per (harbour): 2 < 3

4
00:01:00,000 --> 00:01:01,000
and so on
"""
CODE = "import os\n\n\nclass Pier:\n    def fee(self):\n        base = 500\n\n        return base + 50\n\nLIMIT = 3\n"
PAPER = r"""\documentclass{article}
\newcommand{\fee}{550 crowns}\def\of#1#2{#2 of #1}\newcommand{\ignore}[1]{}\title{Piers}\def\d{d}
\begin{document}\maketitle
\section{Fees}\label{fees}
M\"uller pays \fee{} for \texttt{a<b}~\cite[p.~3]{holm}. % It was 400.
\ignore{It was 400.}\iffalse It was 400. \fi \sout{It was 400.}
Only \of{ten}{three} hold $3\times10^{-4}$ or $2^{n+1}$ or $\sqrt[3]{8}$ or \odd{1}{2} \d x by \today.

See \url{http://harbour.example/a%20b} for 5\%.
\begin{table}\caption{Depths}\begin{tabular}{lrr}\toprule
 & \multicolumn{2}{c}{Metres}\\ \cmidrule(lr){2-3}
Port & 2023 & 2024\\\midrule
Ostrel & 4.5 & \textbf{6}\\\bottomrule
\end{tabular}\end{table}
\begin{lstlisting}
a = 5 % 2
\end{lstlisting}
\end{document}
It was 400.
"""
READ = {
    "a.vtt": (
        VTT,
        [("0:00:01 Ida Holm", "The fee is 550 crowns & rising"), ("1:00:05 Per", "No."), ("1:00:05 Eva", "No.")],
    ),
    "a.srt": (
        SRT,
        [
            ("0:00:01 Ida Holm", "Ida Holm: The fee is 550 crowns"),
            ("0:00:05", "per (harbour): 2 < 3"),
            ("0:01:00", "and so on"),
        ],
    ),
    "a.py": (
        CODE,
        [
            ("line 1", "import os"),
            ("Pier › line 4", "class Pier:\n    def fee(self):\n        base = 500"),
            ("Pier › fee › line 8", "return base + 50"),
            ("line 10", "LIMIT = 3"),
        ],
    ),
    "a.tex": (
        PAPER,
        [
            ("Fees", "Fees"),
            ("Fees", "Müller pays 550 crowns for a<b [holm]."),
            ("Fees", r"Only three of ten hold 3×10^-4 or 2^(n+1) or \sqrt[3]{8} or \odd{1}{2} dx by \today."),
            ("Fees", "See http://harbour.example/a%20b for 5%."),
            ("Fees", "Depths"),
            ("Fees", "Depths — Port: Ostrel; Metres 2023: 4.5; Metres 2024: 6"),
            ("Fees", "a = 5 % 2"),
        ],
    ),
    "a.md": (
        "It is %%not %%open.\n\n%%\nIt was 400.\n\n- Or 300.\n%%\n\nUse `%%time`.\n\n```\n%%sql\n```\n\n"
        "Yes.\n\n%%\nNo.",
        [("", "It is open."), ("", "Use %%time."), ("", "%%sql"), ("", "Yes.")],
    ),
}


@pytest.mark.parametrize(
    ("end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16"), ("\r", "utf-8")]
)
@pytest.mark.parametrize("name", READ)
def test_a_file_is_read_alike_however_it_was_saved(name, end, encoding):
    text, wanted = READ[name]
    assert placed(text.replace("\n", end).encode(encoding), name) == wanted


def test_rolling_captions_say_each_line_once():
    cues = [" \nthe<00:00:01.500><c> fee</c>", "the fee\n ", "the fee\nis<00:00:02.500><c> 550</c>"]
    text = "WEBVTT\n" + "".join(f"\n00:00:0{n}.000 --> 00:00:09.000\n{cue}\n" for n, cue in enumerate(cues))
    assert quotes(text, "a.vtt") == ["the fee is 550"]


def test_a_lone_pair_of_percent_signs_hides_nothing():
    assert quotes("Write %% for a percent sign.\n\nIt is open.", "a.md") == [
        "Write %% for a percent sign.",
        "It is open.",
    ]


def rtf(body):
    fonts = r"{\fonttbl{\f0 Arial;}{\f1\fcharset204 Arial;}{\f2\fcharset2{\*\panose 05}Symbol;}{\f3\fcharset128 M;}}"
    colours = r"{\colortbl;\red255\green255\blue255;\ctint255\cshade255\red255\green0\blue0;}"
    return (
        rf"{{\rtf1\ansi\ansicpg1252{fonts}{colours}{{\stylesheet{{\s1\b heading 1;}}}}{{\info{{\author Bo}}}}{body}}}"
    )


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        (r"It is {\v not }{\deleted not }\strike not \strike0 {\fs2 not }{\cf1 not }{\cf2 open}.", "It is open."),
        (r"{\highlight2\cf1 It is open.}", "It is open."),
        (r"It holds 10{\super 3} t at 12" + "\r\n" + r"50 \{net\}.", "It holds 10^3 t at 1250 {net}."),
        (r"\'e9 {\f1\'c4\'e0} {\f2 m}m {\f3\'95\\} \u8364\'80 {\uc2\u26085 ab}\u-10179?\u-8704?", "é Да μm 表 € 日😀"),
        (r"See {\pict\bin3 }{\}{\field{\*\fldinst HYPERLINK x}{\fldrslt this}}.", "See this."),
    ],
)
def test_rtf_is_quoted_as_it_is_shown(body, wanted):
    assert quotes(rtf(body)) == [wanted]


def test_rtf_keeps_its_headings_notes_and_tables():
    text = r"\s1 Fees\par\pard It is 550.{\footnote In May.}{\*\annotation Too high.}{\deleted{\footnote No.}}\par"
    rows = [
        r"\cellx100\cellx300\intbl\b Port\cell Fee\cell",
        r"\clvmrg\cellx100\cellx200\cellx300\cell 2023\cell 2024\cell\b0",
        r"\cellx100\cellx200\cellx300 Ostrel\cell 1\cell 250\cell",
    ]
    assert placed(rtf(text + "".join(rf"\trowd{row}\row" for row in rows)))[1:] == [
        ("Fees", "It is 550. [note 1]"),
        ("Fees › Footnote 1", "In May."),
        ("Fees › Comment", "Too high."),
        ("Fees", "Port: Ostrel; Fee 2023: 1; Fee 2024: 250"),
    ]


def test_rtf_names_what_it_does_not_read():
    [unread] = read_file(rtf(r"Words.{\object{\*\objdata 01}} More")[:-1]).unread
    assert "embedded" in unread and "its end is missing" in unread


@pytest.mark.parametrize(
    ("picture", "is_named"),
    [
        (r"{\pict\picwgoal9000\pichgoal9000 00}", True),
        (r"{\pict\pngblip\picw900\pich900 00}", True),
        (r"{\*\shppict{\pict\picwgoal9000\pichgoal9000{\*\blipuid 1}00}}{\nonshppict{\pict\picw900\pich900 00}}", True),
        (r"{\pict\picw900\pich900\picwgoal900\pichgoal900 00}", False),
        (r"{\pict\picscalex10\picscaley10\picwgoal9000\pichgoal9000 00}", False),
        (r"{\deleted{\pict\picwgoal9000\pichgoal9000 00}}", False),
    ],
)
def test_rtf_names_a_large_picture_once(picture, is_named):
    wanted = ("Part of a was not read: a large picture may hold text.",) if is_named else ()
    assert read_file(rtf(f"Words.{picture}")).unread == wanted


@pytest.mark.parametrize(
    "command",
    [r"\input{in/fees}", r"\input in/fees", r"\include{in/fees}", r"\subfile{in/fees}", r"\import{in/}{fees}"],
)
def test_latex_names_a_file_that_it_includes(command):
    read = read_file(
        rf"\input{{macros}}\begin{{document}}Words. \verb|\input{{a}}| {command} \end{{document}}", "a.tex"
    )
    assert read.unread == ("Part of a.tex was not read: the included file in/fees is not opened.",)


@pytest.mark.parametrize(
    ("name", "pieces"),
    [
        ("a.rtf", r"{ } \par \row \cell \trowd \cellx9 \intbl \u55357 \footnote \'e9 \clvmrg \uc-1 \f3 \* \ a"),
        ("a.tex", r"{ } [ ] $ & \\ \frac \item \newcommand \def\a#1 \a \begin{tabular} \end{tabular} \sqrt \" a"),
    ],
)
@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.data())
def test_no_markup_loses_the_words_before_it(name, pieces, data):
    text = "Words. " + " ".join(data.draw(st.lists(st.sampled_from(pieces.split()), max_size=12)))
    assert "Words." in " ".join(quotes(rtf(r"Words.\par " + text) if name == "a.rtf" else text, name))


def test_commands_that_multiply_each_other_are_stopped():
    names = ["\\" + "z" * n for n in range(1, 12)]
    text = "".join(f"\\def{new}{{{old * 10}}}" for old, new in zip(["words ", *names], names, strict=False))
    with pytest.raises(CallFailed, match="characters of text"):
        read_file(text, "a.tex")


@pytest.mark.parametrize(
    ("kind", "comments"),
    [
        ("commentAuthors", '<cm authorId="0"><text>Too high.</text></cm><cm authorId="1"><text>No.</text></cm>'),
        ("authors", '<cm authorId="0"><replyLst><reply>{}</reply></replyLst>{}</cm>'),
    ],
)
def test_a_comment_on_a_slide_is_marked_as_one(kind, comments):
    parts = unzipped((Path(__file__).parents[1] / "data/office/report.pptx").read_bytes())
    body = '<txBody><p xmlns="http://schemas.openxmlformats.org/drawingml/2006/main"><r><t>{}</t></r></p></txBody>'
    parts["c.xml"] = f"<cmLst>{comments.format(body.format('No.'), body.format('Too high.'))}</cmLst>"
    parts["a.xml"] = '<list><author id="0" name="Ida"/></list>'
    for part, relation, target in (("_rels/presentation", kind, "a"), ("slides/_rels/slide1", "comments", "c")):
        link = f'<Relationship Id="new" Type="x/{relation}" Target="/{target}.xml"/></Relationships>'
        parts[f"ppt/{part}.xml.rels"] = parts[f"ppt/{part}.xml.rels"].replace(b"</Relationships>", link.encode())
    found = [(s.heading.rpartition(" › ")[2], s.text) for s in read_file(zipped(parts)).sources[0].sentences if s.aside]
    assert found == [("Comment by Ida", "Too high."), ("Comment by a reviewer", "No.")]


def test_so_is_one_in_an_odp_file():
    page = "<page><annotation><creator>Ida</creator><date>2024</date><p>Too high.</p></annotation></page>"
    content = f"<document-content><body><presentation>{page}</presentation></body></document-content>"
    assert placed(zipped({"content.xml": content})) == [("Slide 1 › Comment by Ida", "Too high.")]
