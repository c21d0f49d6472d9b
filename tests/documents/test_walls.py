"""Pages that stand in front of content, and articles that only look like them."""

import pytest
from servers import FACT, html

from research_agent.core.outcomes import CallFailed
from research_agent.documents.read import read_page

SCRIPT = "<script src=/app.js></script>"
LOGIN_BOX = "<form><label>Email</label><input><input type=password><a href=/r>Forgot password?</a></form>"
PROSE = [f"In {year} the harbour board met again and voted to repair the northern pier." for year in range(1900, 1912)]


def outcome(page):
    try:
        read_page(page.encode(), "text/html", "https://example.org/")
    except CallFailed as failure:
        return failure.reason
    return "read"


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        (html("Just a moment...", "<h1>example.org</h1>", "Enable JavaScript and cookies to continue"), "anti_bot"),
        (
            html("Access Denied", "You don't have permission to access this on this server.", "Reference #18.2d"),
            "anti_bot",
        ),
        (html("Shop", "<div id=px-captcha></div>", "Before we continue, we need a moment of your time."), "anti_bot"),
        (html("百度安全验证", "网络不给力，请稍后重试", "请完成下方验证后继续操作"), "anti_bot"),
        (html("", "<div class='g-recaptcha'></div>"), "anti_bot"),
        (html("Sign in | Harbour", LOGIN_BOX, "New here? Create an account in under a minute."), "login_required"),
        (html("Harbour", LOGIN_BOX, "© 2020 The Harbour Company, all rights reserved."), "login_required"),
        (html("Harbour", "<h1>The pier</h1>", "Subscribe to continue reading."), "login_required"),
        (html("知识库", "请登录后查看全文。"), "login_required"),
        (html("404 Not Found - Harbour", "We looked everywhere for that page, to no avail."), "not_found"),
        (html("App", "<div id=root></div>", SCRIPT, "<footer>© 2020 The Harbour Company</footer>"), "needs_javascript"),
        (html("App", "Loading…", SCRIPT), "needs_javascript"),
        (html("App", "This site requires JavaScript to work as it should.", SCRIPT), "needs_javascript"),
        (
            html("Request Rejected", "The requested URL was rejected. Please consult with your administrator."),
            "anti_bot",
        ),
        (
            html("News", "<h1>Are you a robot?</h1>", "Your network has sent us some unusual requests today."),
            "anti_bot",
        ),
        (html("Portal", LOGIN_BOX, "Please enter your email and password to continue."), "login_required"),
        (html("App", "<div id=root></div>", SCRIPT, f"<footer>{PROSE[0]}</footer>"), "needs_javascript"),
        (html("App", "Redirecting...", SCRIPT), "needs_javascript"),
        (html("Nothing"), "empty_content"),
    ],
)
def test_a_wall_is_named(page, reason):
    assert outcome(page) == reason


@pytest.mark.parametrize(
    "page",
    [
        html("Captchas", "Its website shows a captcha that says to verify you are human.", FACT),
        html("Just a moment...", "Verify you are human.", "Please complete the security check.", *PROSE),
        html("Access denied", FACT),
        html("Contact", FACT, "<div class='g-recaptcha'></div>"),
        html("Bridge", LOGIN_BOX, FACT, "Sign in to comment."),
        html("Bridge", FACT, "Subscribe to continue reading."),
        html("Bridge", "<noscript>Please enable JavaScript.</noscript><div id=app></div>", SCRIPT, FACT),
        html("Bridge", "640 m", SCRIPT),
        html("Bridge", LOGIN_BOX, "<ul><li>Height: 47 m<li>Built: 1871</ul>"),
        html(
            "Sign in to your account - Help", "Sign in to view your bills.", "A reset link lasts for 47 minutes in all."
        ),
        html("Bridge", "<pre>&lt;div id='challenge-form'&gt;</pre>", *PROSE),
    ],
)
def test_an_article_with_the_signs_of_a_wall_is_read(page):
    assert outcome(page) == "read"
