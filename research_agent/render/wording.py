"""The host's own words, by language. Any other language gets English."""

from research_agent.core.language import language

WORDING: dict[str, dict[str, str]] = {
    "en": {
        "unsourced": "No sources were consulted for this reply.",
        "incomplete": "No complete answer.",
        "found": "Found so far",
        "missing": "Still unknown",
        "failures": "What failed",
        "more": "and {count} more, listed in the log",
        "partial": "The rest of a list: only {shown} of its {size} items were looked at.",
        "not_found": "not found",
        "could_not_look": "could not look",
        "sources": "Sources",
        "page": "page {number}",
        "calculation": "Calculation",
        "assumed": "assumed, not from a source: {numbers}",
        "max_rounds": "The limit on rounds was reached (--max-rounds).",
        "max_seconds": "The time limit was reached (--max-seconds).",
        "max_tokens": "The token limit was reached (--max-tokens).",
        "max_cost": "The cost limit was reached (--max-cost).",
        "no_progress": "Further research brought nothing new.",
        "search_unavailable": "Search refused or was out of reach, so nothing was read. Check the network, "
        "name another backend with --search, or ask about your own files with --docs DIR.",
        "model_error": "The model failed.",
    },
    "zh": {
        "unsourced": "此回复未查阅任何来源。",
        "incomplete": "未能得出完整的答案。",
        "found": "目前已查明",
        "missing": "仍不清楚",
        "failures": "失败的调用",
        "more": "另有 {count} 项，见日志",
        "partial": "列表的其余部分：共 {size} 项，只查看了 {shown} 项。",
        "not_found": "未找到",
        "could_not_look": "未能查找",
        "sources": "来源",
        "page": "第 {number} 页",
        "calculation": "计算",
        "assumed": "假定值，并非出自来源：{numbers}",
        "max_rounds": "已达到轮数上限（--max-rounds）。",
        "max_seconds": "已达到时间上限（--max-seconds）。",
        "max_tokens": "已达到 token 上限（--max-tokens）。",
        "max_cost": "已达到费用上限（--max-cost）。",
        "no_progress": "继续检索没有带来新的内容。",
        "search_unavailable": "搜索被拒绝或无法连接，没有读到任何页面。请检查网络，用 --search 指定其他搜索服务，"
        "或用 --docs DIR 查询本地文件。",
        "model_error": "模型出错。",
    },
    "ja": {
        "unsourced": "この返答は情報源を参照していません。",
        "incomplete": "完全な回答は得られませんでした。",
        "found": "判明したこと",
        "missing": "不明な点",
        "failures": "失敗した呼び出し",
        "more": "ほか {count} 件（ログを参照）",
        "partial": "一覧の残り：全 {size} 件のうち {shown} 件のみ確認しました。",
        "not_found": "見つかりません",
        "could_not_look": "調べられませんでした",
        "sources": "出典",
        "page": "{number} ページ",
        "calculation": "計算",
        "assumed": "出典のない仮定値：{numbers}",
        "max_rounds": "ラウンド数の上限に達しました（--max-rounds）。",
        "max_seconds": "時間の上限に達しました（--max-seconds）。",
        "max_tokens": "トークン数の上限に達しました（--max-tokens）。",
        "max_cost": "費用の上限に達しました（--max-cost）。",
        "no_progress": "調査を続けても新しい情報は得られませんでした。",
        "search_unavailable": "検索が拒否されたか接続できず、何も読めませんでした。ネットワークを確認するか、"
        "--search で別の検索先を、または --docs DIR で手元のファイルを指定してください。",
        "model_error": "モデルでエラーが起きました。",
    },
}


def wording(question: str) -> dict[str, str]:
    return WORDING.get(language(question), WORDING["en"])
