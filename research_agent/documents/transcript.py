"""Subtitles and transcripts (vtt, srt): each speaker's turn under its time."""

import html
import re

from research_agent.documents.blocks import Block, Document, unwrap

MAX_TURN_SECONDS = 30  # automatic captions have no full stops
# Its words end at an empty line, or where the next cue begins.
_CUE = re.compile(r"(?m)^ *((?:\d+:)?\d\d?:\d\d?)(?:[.,]\d+)? *-->.*((?:\n(?!(?:\d+\n)?[\d:., ]+-->).+)*)")
_SPEAKER = re.compile(r"<v(?:\.\S+)? ([^<>]+)>|^(?:>> *|- *)?([^\W\d_a-z][\w.'’-]*(?:,? [^\sa-z:]\S*?){0,3}): ")
_ANOTHER = re.compile(r">>|- ?[^\W\d]|[^:：]{1,40}(?:: |：)")  # may be speaking
_MARKUP = re.compile(r"<rt>.*?</rt>|</?(?:[biuvc]|font|lang|ruby|\d[\d:.]+)(?:[\s.][^<>]*)?>|\{\\[^{}]*\}")


def read_transcript(text: str) -> Document:
    """Whole sentences, under the time at which they begin and who says them."""
    turns, speaker, began, last = list[tuple[str, list[str]]](), "", 0, ""
    for time, words in _CUE.findall(re.sub(r"\r\n?", "\n", text)):
        now = sum(int(part) * 60**place for place, part in enumerate(reversed(time.split(":"))))
        for at, line in enumerate(filter(str.strip, re.split(r"\n|(?=<v[ .])", words))):
            said = html.unescape(_MARKUP.sub("", line)).strip()
            if not said or (not at and "<c>" in text[:2000] and said == last):  # rolling captions repeat a line
                continue
            named = html.unescape(found[1] or found[2]) if (found := _SPEAKER.search(line)) else ""
            is_over = not at and (re.search(r"[.!?。！？♪\])]\W*$", last) or now > began + MAX_TURN_SECONDS)
            if not turns or is_over or (named != speaker if named else _ANOTHER.match(said)):
                speaker, began = named, now
                turns.append((f"{now // 3600}:{now // 60 % 60:02}:{now % 60:02} {speaker}".strip(), []))
            elif named:  # the name is repeated within a sentence
                said = said.removeprefix(f"{named}: ")
            turns[-1][1].append(last := said)
    return Document([Block(unwrap(lines), heading) for heading, lines in turns])
