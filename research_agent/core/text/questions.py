"""What counts as a question, which words a document may have for it, and when it is only small talk."""

import re

from research_agent.core.errors import SetupError
from research_agent.core.text.periods import YEAR
from research_agent.core.text.words import (
    any_of,
    estimate_tokens,
    keywords,
    printable,
    squeeze,
    unaccented,
    without_passwords,
)

MAX_QUESTION_CHARS = 4000
QUESTION_MARKS = ("?", "？", "؟")
BASIS = " Basis: "  # in an earlier turn of a conversation, between the short answer and its first claim
BESIDE_THE_QUESTION = 0.8  # what a whole text weighs, against its asking part
# They are rare enough to weigh much in a search, and say nothing of the subject.
_IDLE = frozenset(
    """also among any been being between both done during each if just like many much no not other our over please some
    such then too us very we whether while""".split()
)
MAX_CHARS, MAX_UNLISTED_WORDS, MAX_UNLISTED_TOKENS = 120, 3, 8
_PHRASES = """
hi, hello, hey, howdy, greetings, good morning, good afternoon, good evening, good night, good day, morning, there,
again, everyone, all, friend, how are you, how's it going, doing, today, nice to meet you, what's up, who are you,
what can you do, thanks, thank you, thx, many thanks, cheers, a lot, so much, very much, for your help, for the help,
for that, that helps, that helped, that was, that's, very, really, helpful, great, perfect, nice, ok, okay, got it,
bye, goodbye, see you, and, have a nice day, you're welcome, you are welcome, my pleasure, no problem, glad to help,
happy to help, how can I help, you, hallo, guten Morgen, guten Tag, guten Abend, moin, servus, danke, schön, sehr,
vielen Dank, tschüss, wie geht's, wie geht es dir, bonjour, bonsoir, salut, merci, beaucoup, au revoir, ça va,
comment ça va, comment allez-vous, hola, buenos días, buenas tardes, buenas noches, gracias, muchas, adiós, qué tal,
cómo estás, olá, oi, bom dia, boa tarde, boa noite, obrigado, obrigada, muito, tudo bem, ciao, buongiorno, buonasera,
salve, grazie, mille, come stai, hoi, goedemorgen, bedankt, dank je, dank u, wel, hej, hei, tack, tak, takk, tusen,
så mycket, god morgen, god morgon, moi, kiitos, cześć, dzień dobry, dziękuję, dzięki, bardzo, ahoj, dobrý den,
děkuji, szia, köszönöm, bună, mulțumesc, merhaba, selam, günaydın, teşekkürler, teşekkür ederim, halo, selamat pagi,
terima kasih, apa kabar, xin chào, cảm ơn, salamat, jambo, asante, привет, здравствуйте, добрый день, доброе утро,
добрый вечер, спасибо, большое, как дела, привіт, дякую, γεια, σου, σας, καλημέρα, ευχαριστώ, שלום, תודה, רבה, مرحبا,
أهلا, السلام عليكم, صباح الخير, شكرا, جزيلا, سلام, ممنون, नमस्ते, धन्यवाद, शुक्रिया, สวัสดี, ขอบคุณ, ครับ, ค่ะ, 你好,
您好, 嗨, 哈喽, 早上好, 早安, 下午好, 晚上好, 晚安, 谢谢, 謝謝, 多谢, 感谢, 非常, 你, 您, 的帮助, 好的, 再见, 再見,
辛苦了, 你是谁, 吗, 啊, 呀, 啦, 不客气, こんにちは, こんばんは, おはよう, ありがとう, どうも, ございます,
ございました, さようなら, お元気ですか, 안녕, 하세요, 감사합니다, 고맙습니다, 고마워, 요
"""
_LISTED = frozenset(squeeze(unaccented(phrase)) for phrase in _PHRASES.split(","))
_SUMMARY = any_of(
    r"\b(?:summar(?:y|ies|i[sz]\w+)|sum (?:\w+ )?up|tl;?dr|(?:main|key) (?:points|ideas|findings|takeaways))\b",
    r"zusammenfass|\bfasse\b|résum|\bresum(?:en?|ir|o|a) (?:d[eoa]l?|el|la|est|o |a )|riass[ua]|samenvat|sammanfatt",
    r"streść|streszcz|резюмир|кратк\w+ (?:содержан|пересказ)|перескаж|لخص|总结|總結|摘要|概括|要約|まとめ|요약",
)
_OFFER = any_of(r"\b(?:(?:like|want) me to|(?:shall|should|can|may) I|(?:any|some)thing else)\b(?![^?]*\bor\b)")
_ASKS = re.compile(r"[?？؟¿\d]")
_STATES = re.compile(r"[\d.。।]|[^!！?？؟]$")


def checked_question(text: str) -> str:
    """As it is logged and sent to a model."""
    question = printable(text).strip()
    if not question:
        raise SetupError('The question is empty. Give one, such as "How tall is the Eiffel Tower?"')
    if len(question) > MAX_QUESTION_CHARS:
        fix = "Shorten it; pass long text with --docs"
        raise SetupError(f"The question is longer than {MAX_QUESTION_CHARS:,} characters. {fix}.")
    return without_passwords(question)


def years_apart(text: str) -> str:
    """FY2023, FY23 and 2023Q2 are found by their year."""
    text = re.sub(r"\b[FC]Y ?['’]?(?:20)?(\d\d)(?!\d)", r"20\1", text)
    return re.sub(rf"\b([QH]\d)?({YEAR.pattern})([QH]\d)?\b", lambda year: " ".join(filter(None, year.groups())), text)


def sought_words(query: str) -> list[str]:
    words = keywords(years_apart(query))
    return [word for word in words if word not in _IDLE] or words


def asking_part(question: str) -> str:
    """Its sentences that end in a question mark. The others say how to answer, and their words lead astray."""
    sentences = re.split(r"(?<=[.?!])\s+(?=[A-Z])|(?<=[。？！])", question.strip())
    return " ".join(each for each in sentences if each.endswith(("?", "？"))) or question


def asks_the_user(reply: str) -> bool:
    """A last word such as "I found nothing. Shall I look elsewhere?" only offers more."""
    return reply.endswith(QUESTION_MARKS) and not _OFFER.search(reply)


def asks_for_a_summary(question: str) -> bool:
    return bool(_SUMMARY.search(question))


def is_small_talk(message: str, reply: str) -> bool:
    if _is_listed(message):
        return True
    if _ASKS.search(message):
        return False
    # In words that the list lacks, a greeting is short, and its reply only exclaims or asks back.
    is_short = len(message.split()) <= MAX_UNLISTED_WORDS and estimate_tokens(message) <= MAX_UNLISTED_TOKENS
    return _is_listed(reply) or (is_short and not _STATES.search(reply.strip()))


def _is_listed(text: str) -> bool:
    """Whether it is nothing but listed phrases."""
    letters, ends = squeeze(unaccented(text)), [0]
    for end in range(1, min(len(letters), MAX_CHARS) + 1):
        if any(letters[start:end] in _LISTED for start in ends):
            ends.append(end)
    return ends[-1] == len(letters)
