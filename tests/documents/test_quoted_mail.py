"""What a mail quotes is never its sender's own, and a mail that is built to stall its reader is refused."""

from email.message import EmailMessage

import pytest
from files import placed, read_file

from research_agent.core.outcomes import CallFailed
from research_agent.documents.quoted_mail import QUOTED

SAID = "On Mon, 4 Mar 2024 at 09:12, Ada Berg &lt;ada@example.org&gt; wrote:"
HEAD = "<b>From:</b> Ada<br><b>Sent:</b> 4 March<br><b>To:</b> Kim<br><b>Subject:</b> Rope"
HTML = [
    f'Ours.<div class="gmail_quote"><div>{SAID}</div><blockquote class="gmail_quote">Theirs.</blockquote>Ours.</div>',
    'Ours.<div class="gmail_quote">-- Ada --<br>Theirs.</div>Ours.',
    'Ours.<hr><div id="x_divRplyFwdMsg">Ada</div><div>Theirs.</div><h2>Theirs.</h2>',
    f'<p>Ours.</p><div style="border-top:solid"><p>{HEAD}</p></div><p>Theirs.</p>',
    f'<blockquote type="cite">{SAID}<blockquote type="cite">Theirs.</blockquote>Theirs.</blockquote>Ours.',
    'Ours.<div class="moz-forward-container"><table><tr><td>Theirs.<td>1<tr><td>a<td>2</table></div>',
    "<h4>A<blockquote>Theirs.</blockquote></h4><ul><li><blockquote>Theirs.</blockquote><li>Ours.</ul>",
    '<table><tr><td>Ours.<div id="divRplyFwdMsg">Bo</div><p>Theirs.</table>',
    '<p>Ours.<div class="gmail_quote">---- Forwarded message ----<p>Theirs.<blockquote>Theirs.</blockquote>Theirs.',
    "<table><tr><td>Ours.<blockquote>Theirs.</blockquote><td>b<tr><td>c<td>Ours.</table>",
    '<blockquote style="margin:0 0 0 40px;border:none">Ours.</blockquote><blockquote>Theirs.</blockquote>',
]
PLAIN = [
    "On 4 Mar 2024, at 09:12, Ada wrote:\n\n> Theirs.\n\nOurs.",
    "Ours.\n\nOn Mon, 4 Mar 2024 at 09:12, Ada Berg <ada@example.org>\nwrote:\n\nTheirs.",
    "Ours.\n\nAm 04.03.24 um 09:12 schrieb Ada Berg:\nTheirs.",
    "Ours.\n\n-----Original Message-----\nTheirs.",
    "Ours.\n\nDébut du message réexpédié :\n\nTheirs.",
    "Ours.\n________\nVon: Ada\nGesendet: Montag\nAn: Kim\nBetreff: Tau\n\nTheirs.",
    "Ours.\n\nDe : Ada\nEnvoyé : lundi\nÀ : Kim\nObjet : Corde\n\nTheirs.",
    "Ours.\n\n发件人: Ada\n发送时间: 2024年3月4日\n主题: 绳\n\nTheirs.",
    "From: Oslo\nTo: Bergen\nDate: 4 March, 09:12\n\nOurs.\n\n> Theirs.",
    "Margins:\n>5% Ours.\n\n> Theirs.",
    "Ours.\n\n>Theirs.\n>5% Theirs.",
    "On Mon, 3 Mar 2025 at 10:02, Bo <\nbo@example.org> wrote:\n\n> Theirs.\n\nOurs.",
    "In 2020 the auditor wrote:\n\nOurs.\n\n> Theirs.",
]


@pytest.mark.parametrize(("body", "kind"), [*((each, "html") for each in HTML), *((each, "plain") for each in PLAIN)])
def test_each_sentence_is_given_to_its_writer(body, kind):
    message = EmailMessage()
    message["From"] = "kim@example.org"
    message.set_content(body, kind)
    found = placed(bytes(message), "a.eml")
    for word, is_quoted in (("Ours", False), ("Theirs", True)):
        assert [QUOTED in heading for heading, text in found if word in text] == [is_quoted] * body.count(word)


@pytest.mark.parametrize(
    "levels",
    [
        "".join(f"Content-Type: multipart/mixed; boundary=b{n}\n\n--b{n}\n" for n in range(100)),
        "Content-Type: message/rfc822\n\n" * 100,
        "Content-Type: multipart/mixed; boundary=b\n\n" + "--b\n\nWords.\n" * 1100,
    ],
    ids=["parts", "messages", "wide"],
)
def test_a_mail_of_endless_parts_is_refused(levels):
    with pytest.raises(CallFailed, match="nested more than 30 deep"):
        read_file(f"From: kim@example.org\n{levels}\nWords.", "a.eml")


def test_mail_that_is_attached_as_a_file_counts_towards_the_depth():
    found = read_file("Content-Type: application/octet-stream; name=a.eml\nSubject: A\n\n" * 100, "a.eml")
    assert len(found.sources[0].sentences) == 31
    assert found.unread


def test_a_long_field_is_kept_unparsed_or_refused():
    assert "last@example.org" in str(placed(f"To: {'a@example.org, ' * 1000}last@example.org\n\nWords.", "a.eml"))
    with pytest.raises(CallFailed, match="field Content-Type has more than"):
        read_file(f"Content-Type: text/plain{'; a=b' * 2000}\n\nWords.", "a.eml")
