"""Tells a page that stands in front of content (a challenge, a login, a script shell) from the content itself.

No wording decides alone: an article may quote any of it. A wall has its signs and next to nothing else to say.
"""

import itertools
import re
from collections.abc import Sequence

from research_agent.core.outcomes import CallFailed
from research_agent.core.sources import Sentence
from research_agent.core.text.words import any_of, estimate_tokens

TOKENS_PER_SIGN = 40  # how much other prose each sign of a wall explains
MAX_SIGNS = 8
MIN_PROSE_TOKENS = 7  # anything shorter may be a label
MAX_NOTICE_TOKENS = 45


# Titles match whole, less the site's name. A help article may bear one of the second kind.
CHALLENGE_TITLE = any_of(
    "just a moment|one moment,? please|attention required|access to this page has been denied|ddos-guard",
    "(making sure you.re not a|are you a) (ro)?bot|are you (a )?human|(ro)?bot (check|verification)",
    "pardon our interruption|human verification|vercel security checkpoint|sucuri website firewall",
    "verify(ing)? (that )?you are (a )?human|checking your browser|request rejected|client challenge",
    "(百度)?安全验证|人机验证|访问验证|请稍候|sina visitor system|einen moment bitte|nur einen moment|вы не робот",
)
REFUSAL_TITLE = any_of("access denied|security (check|verification)|verification required|(request )?blocked|验证码")
LOGIN_TITLE = any_of(
    r"(please )?(log|sign) ?(in|on)( (to|or) .{1,40}| required)?|(authentication|subscription) required",
    "(用户|账号)?登[录錄入]|ログイン|로그인|anmeld(en|ung)|connexion|iniciar sesión|войти|вход",
)
MISSING_TITLE = any_of(
    r"(error )?404\W*(error|(page |file )?not found)?|page not found",
    r"(oops\W*)?(that|this) page can.?t be found|页面不存在|页面未找到",
)

# Notices match where a sentence starts.
_PLEASE = r"(?:(?:please|sorry,|to continue,|you (?:need to|must|have to)) )*"
CHALLENGE_NOTICE = any_of(
    _PLEASE + r"(verify(ing)?|confirm|prove) (that )?you( a|.)re (a human|human|not a (ro)?bot)",
    _PLEASE + r"(complete|solve) (the|this) (following |security )?(check|challenge|captcha|puzzle)",
    _PLEASE + r"(enable javascript and cookies|enable js and disable any ad|press (&|and) hold|you have been blocked)",
    r"checking (your browser|if the site connection)|performing security verification|ddos protection by",
    r"(our systems|we)( ha|.)ve detected unusual|(cloudflare )?ray id|performance (&|and) security by",
    r"select all (squares|images)|(enter|type) the characters you see",
    r"you don.t have permission to access .*on this server",
    r"the requested url was rejected|your support id is|please wait while (your request|we) .{0,10}verif",
    r"(we (just )?need to )?make sure (that )?you( a|.)re not a robot|you.ve been blocked by",
    r"request unsuccessful|incapsula incident|completing the captcha|reference #\w+\.",
    r"请(完成|通过|先完成).{0,6}验证|请?(按住|拖动|向右滑动).{0,4}滑块|(系统检测到|您的访问|当前环境).{0,12}异常",
    r"bitte bestätigen sie, dass sie (ein mensch|kein roboter)|подтвердите, что (вы не робот|запросы)",
)
LOGIN_NOTICE = any_of(
    _PLEASE + r"((log|sign) ?(in|up)|subscribe|register|be (logged|signed) in)( or [\w ]{1,25}?)?"
    r" to (continue|read|view|see|access|keep reading|unlock)",
    _PLEASE + r"enter your (e-?mail|user ?name)( address)? and password",
    r"this (content|article|page|story) is (only )?(available |reserved )?(only )?(to|for) \w* ?(subscribers|members)",
    r"(请先?|需要)?登[录錄]后.{0,4}(查看|阅读|继续|访问)|请先登录|ログイン(してください|が必要)",
    r"bitte melden sie sich an|connectez-vous pour|inicia sesión para",
)
SCRIPT_NOTICE = any_of(
    r".{0,60}\b(enable|turn on|requires?|needs?|activ\w+|without) javascript",
    r".{0,30}javascript (is |must be |seems to be )?(required|disabled|enabled|not available|aktivieren)",
    r".{0,20}(启用|开启|打开) ?javascript|.{0,20}javascript ?を有効",
    r"(loading|redirecting|please wait|加载中|正在加载)\b.{0,25}$",
)
SMALL_PRINT = any_of("©|all rights reserved|terms of (use|service)|privacy policy")

# These match in the markup. The first are on challenge pages alone; a form on any page may have the second.
CHALLENGE_MARKUP = any_of(
    r"""_cf_chl_opt|(id|class)=["']?(challenge-form|cf-browser-verification|px-captcha|anubis_challenge|anomaly-modal)""",
    r"captcha-delivery\.com/|_Incapsula_Resource\?(CWUDNSAI|SWUDNSAI)|window\.gokuProps|/sorry/index|/validateCaptcha",
)
CAPTCHA_WIDGET = any_of(r"""class=["'][^"']{0,80}\b(g-recaptcha|h-captcha|cf-turnstile|geetest_)""")
PASSWORD_FIELD = any_of(r"""<input[^>]{0,300}type=["']?password""")
SHELL_MARKUP = any_of(
    r"""<(div|main)[^>]{0,200}id=["']?(root|app|__next|__nuxt|svelte)\b[^>]{0,200}>\s*</|<app-root""",
    r"<noscript[^>]{0,200}>(?:(?!</noscript)[\s\S]){0,500}javascript",
)


def find_wall(markup: str, title: str, sentences: Sequence[Sentence]) -> CallFailed | None:
    if any(total > 3 * MAX_SIGNS * TOKENS_PER_SIGN for total in itertools.accumulate(map(_prose_tokens, sentences))):
        return None
    names = [part.strip(" .…!?") for part in re.split(r" [-–—·] |\|", title)]
    names += [sentence.text.strip(" .…!?") for sentence in sentences[:2] if sentence.kind == "heading"]

    def is_titled(pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.fullmatch, names))

    notices, prose = _weigh(sentences, CHALLENGE_NOTICE)
    sure_signs = is_titled(CHALLENGE_TITLE) + bool(CHALLENGE_MARKUP.search(markup))
    signs = notices + is_titled(REFUSAL_TITLE) + 2 * sure_signs
    if CAPTCHA_WIDGET.search(markup) and (signs or not sentences):
        signs += 1
    if _explains(signs, prose):
        return CallFailed("anti_bot", "it is a challenge page, which is never solved")
    notices, prose = _weigh(sentences, LOGIN_NOTICE)
    signs = notices + is_titled(LOGIN_TITLE)
    # Without a form, it may be a help article about signing in.
    signs = signs + 2 if PASSWORD_FIELD.search(markup) and (signs or not prose) else min(signs, 1)
    if _explains(signs, prose):
        return CallFailed("login_required", "it asks for a login or a subscription")
    if is_titled(MISSING_TITLE) and _explains(2, prose):
        return CallFailed("not_found", "the page says that it does not exist")
    notices, prose = _weigh([sentence for sentence in sentences if not sentence.aside], SCRIPT_NOTICE)
    if not prose and "<script" in markup.lower() and (notices or not sentences or SHELL_MARKUP.search(markup)):
        return CallFailed("needs_javascript", "its text is made by scripts")
    return None


def _explains(signs: int, prose: int) -> bool:
    """One sign alone may be chance, so it explains no prose at all."""
    return signs > 0 and prose <= (min(signs, MAX_SIGNS) * TOKENS_PER_SIGN if signs > 1 else 0)


def _weigh(sentences: Sequence[Sentence], notice: re.Pattern[str]) -> tuple[int, int]:
    """How many different notices there are, and how much other prose."""
    notices = {s.text for s in sentences if estimate_tokens(s.text) <= MAX_NOTICE_TOKENS and notice.match(s.text)}
    return len(notices), sum(_prose_tokens(sentence) for sentence in sentences if sentence.text not in notices)


def _prose_tokens(sentence: Sentence) -> int:
    tokens = estimate_tokens(sentence.text)
    is_data = sentence.kind in ("row", "code") or (sentence.kind == "item" and re.search(r"\d", sentence.text))
    is_label = sentence.kind == "heading" or (tokens < MIN_PROSE_TOKENS and not is_data)
    return 0 if is_label or SMALL_PRINT.search(sentence.text) else tokens
