"""The questions and their pages, seeded so that each run gets the same text and no two pages share any."""

import random
from dataclasses import dataclass

PAGES, PROSE_BYTES, FACT_DEPTH = 4, 60_000, 0.85
SYLLABLES = "bar cal dun el fen gar hol is kel lor mar nor os pen rud sel tor ul ven wick".split()
NOUNS = """council ferry harbour engineer railway market quarry flood survey parish mill road tower canal company
archive contractor village pier toll winter river estate foundry committee school valley warehouse bridge""".split()
VERBS = "replaced inspected financed described delayed served repaired opposed recorded supplied joined sold".split()
ADJECTIVES = "old northern wooden busy narrow new royal disputed small long coastal private ruined local".split()
FORMS = (
    "In {year} the {a} {n} of {name} {v} the {m}, which had stood idle for {count} years.",
    "The {n} at {name} was {v} by a {a} {m} before anyone thought to ask what it would cost.",
    "According to {name}, who {v} the {m} in {year}, some {count} people depended on the {a} {n}.",
    "Few records of the {a} {n} survive, although the {m} near {name} {v} it more than once.",
    "When the {m} {v} the {n}, traders from {name} moved their goods {count} miles to the {a} side.",
    "A {a} {n} {v} the {m} of {name} until {year}.",
)
PAGE = """<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title}</title>
<link rel="stylesheet" href="/site.css"><script>window.dataLayer = window.dataLayer || [];</script></head>
<body><header><nav><ul>{menu}</ul></nav></header><main><article><h1>{title}</h1>{body}</article></main>
<footer><ul>{menu}</ul><p>Copyright the County Record. All rights reserved.</p></footer></body></html>"""
MENU = "\n".join(f'<li class="menu-item"><a href="/topics/{noun}">{noun.title()}</a></li>' for noun in NOUNS[:20])


@dataclass(frozen=True)
class Job:
    name: str
    metres: int

    @property
    def question(self) -> str:
        return f"How long is the {self.name} bridge?"

    @property
    def answer(self) -> str:
        return f"{self.metres} metres"

    @property
    def fact(self) -> str:
        return f"The {self.name} bridge is {self.answer} long."

    @property
    def queries(self) -> list[str]:
        return [f"{self.name} bridge length", f"{self.name} bridge history"]

    @property
    def paths(self) -> list[str]:
        return [f"/{self.name.lower()}/{part}" for part in range(PAGES)]

    def title(self, part: int) -> str:
        return f"The {self.name} bridge and its district, part {part + 1}"

    def opening(self, part: int) -> str:
        """In no title or snippet, so a prompt that holds it holds the page."""
        return f"This is chapter {part + 1} of what the county has gathered about {self.name}."

    def page(self, part: int) -> bytes:
        """The last page holds the fact."""
        chance = random.Random(self.paths[part])
        sentences, size = [self.opening(part)], 0
        while size < PROSE_BYTES:
            sentences.append(_sentence(chance, self.name))
            size += len(sentences[-1]) + 1
        if part == PAGES - 1:
            sentences.insert(int(FACT_DEPTH * len(sentences)), self.fact)
        blocks = []
        for start in range(0, len(sentences), 5):
            if start % 40 == 0:
                blocks.append(f"<h2>The {chance.choice(ADJECTIVES)} {chance.choice(NOUNS)}</h2>")
            text, noun = " ".join(sentences[start : start + 5]), chance.choice(NOUNS[:20])
            blocks.append("<p>" + text.replace(f" {noun} ", f' <a href="/topics/{noun}">{noun}</a> ', 1) + "</p>")
        return PAGE.format(title=self.title(part), menu=MENU, body="\n".join(blocks)).encode()


def _name(chance: random.Random, syllables: int) -> str:
    return "".join(chance.choices(SYLLABLES, k=syllables)).title()


def _sentence(chance: random.Random, subject: str) -> str:
    # Other sentences name the subject too, or finding the fact would be a matter of one word.
    name = subject if chance.random() < 0.05 else _name(chance, 3)
    n, m = chance.sample(NOUNS, 2)
    words = {"a": chance.choice(ADJECTIVES), "v": chance.choice(VERBS), "n": n, "m": m, "name": name}
    return chance.choice(FORMS).format(year=chance.randint(1700, 2000), count=chance.randint(2, 99), **words)


def make_jobs(count: int) -> list[Job]:
    chance = random.Random(1)
    return [Job(_name(chance, 4), metres) for metres in chance.sample(range(200, 999), count)]
