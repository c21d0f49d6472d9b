"""A run as one document to pass on: the reply with its quotes, then how it was reached."""

import html
from collections.abc import Sequence

from markdown_it import MarkdownIt

from research_agent.core import events
from research_agent.core.result import Result
from research_agent.core.text.claim_text import fenced
from research_agent.core.text.language import language
from research_agent.core.text.words import shorten
from research_agent.output.render.check import reply_of
from research_agent.output.render.timeline import Timeline

# This comment, and the page's generator, tell --docs that a file is our own output and no source.
MARKDOWN_MARK = "<!-- Written by research-agent -->"
PAGE = """\
<!doctype html>
<html lang="{language}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="generator" content="research-agent">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark }}
body {{ font: 17px/1.55 system-ui, sans-serif; max-width: 50em; margin: 2em auto; padding: 0 1em }}
p, li {{ overflow-wrap: anywhere }}
h1 {{ font-size: 1.6em; line-height: 1.25 }}
h2 {{ font-size: 1.15em; margin-top: 2.5em }}
blockquote {{ margin: 0 0 1.5em; padding: 1px 1em; border-left: 3px solid #4a8fd9; background: #8881 }}
table {{ border-collapse: collapse }}
th, td {{ padding: .3em .8em; border: 1px solid #8886; text-align: left }}
pre {{ font-size: 13px; padding: 1em; background: #8881; white-space: pre-wrap }}
</style>
{body}</html>
"""


def with_steps(log: Sequence[events.Event], result: Result | None) -> str:
    timeline = Timeline()
    steps = "\n".join(line for event in log for line in timeline.lines(event))
    answer = reply_of(result) if result else "*The run has not finished.*"
    return f"{answer}\n\n## How it was reached\n\n{fenced(steps)}"


def as_html(markdown: str, question: str) -> str:
    """It loads nothing and runs nothing, and only web addresses are links."""
    renderer = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["image", "link", "reference"])
    renderer.validateLink = lambda url: url.startswith(("http://", "https://"))  # type: ignore[method-assign]
    return PAGE.format(
        language=language(question), title=html.escape(shorten(question, 120)), body=renderer.render(markdown)
    )
