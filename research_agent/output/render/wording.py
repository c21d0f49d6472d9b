"""The host's own words, by language. Any other language gets English."""

from research_agent.core.text.language import language

# For the names in a log that would mean little to a newcomer. The terminal and the page both use them.
PLAIN = {
    "degraded": "incomplete",
    "direct": "no sources",
    "stale": "no longer confirmed",
    "max_rounds": "out of rounds",
    "max_seconds": "out of time",
    "max_tokens": "out of tokens",
    "max_cost": "cost limit",
    "no_progress": "nothing new found",
    "decide": "choose a step",
    "verify": "read the passages",
    "entail": "check the quotes",
    "search_web": "search",
    "browse_page": "open a page",
    "query_table": "query a table",
    "ask_each": "ask each file",
    "anti_bot": "closed to programs",
    "robots_disallowed": "closed by robots.txt",
    "unseen_url": "address not seen in a source",
    "invalid_args": "badly formed call",
    "tls_error": "no secure connection",
    "http_error": "the site gave an error",
    "p50": "half are within",
    "p90": "90% are within",
    "p99": "99% are within",
    "max": "the most",
}
LANGUAGES = ("en", "zh", "ja")
_PHRASES: dict[str, tuple[str, str, str]] = {
    "unsourced": (
        "No sources were consulted for this reply.",
        "此回复未查阅任何来源。",
        "この返答は情報源を参照していません。",
    ),
    "incomplete": ("No complete answer.", "未能得出完整的答案。", "完全な回答は得られませんでした。"),
    "found": ("Found so far", "目前已查明", "判明したこと"),
    "missing": ("Still unknown", "仍不清楚", "不明な点"),
    "failures": ("What failed", "失败的调用", "失敗した呼び出し"),
    "more": ("and {count} more, listed in the log", "另有 {count} 项，见日志", "ほか {count} 件（ログを参照）"),
    "partial": (
        "The rest of a list: only {shown} of its {size} items were looked at.",
        "列表的其余部分：共 {size} 项，只查看了 {shown} 项。",
        "一覧の残り：全 {size} 件のうち {shown} 件のみ確認しました。",
    ),
    "partly_seen": (
        "Only {seen} of the {size} sentences of {url} were looked at.",
        "{url} 共 {size} 句，只查看了 {seen} 句。",
        "{url} は全 {size} 文のうち {seen} 文のみ確認しました。",
    ),
    "partly_by_meaning": (
        "Only a part of the files was searched by meaning, and the rest by words. "
        "The command research-agent index adds the rest.",
        "只有部分文件按语义检索，其余按词语检索。运行 research-agent index 可补全。",
        "意味で検索したのは一部のファイルのみです。残りは research-agent index で追加できます。",
    ),
    "selection": (
        "The rest: this answer is about all of something, but only a part of that was looked at.",
        "其余部分：此答案涉及全部内容，但只查看了其中一部分。",
        "残りの部分：全体についての回答ですが、確認したのは一部のみです。",
    ),
    "lost_line": (
        "A step or an item that did not pass the checks, and was left out.",
        "有一个步骤或条目未通过核对，已被略去。",
        "確認を通らず省かれた手順または項目があります。",
    ),
    "lost_step": (
        "A step is missing here, since it could not be checked.",
        "此处缺少一步，因为它未能通过核对。",
        "確認できなかったため、ここの手順が欠けています。",
    ),
    "needs_clarification": (
        "Reply as a follow-up, and the research goes on.",
        "请以追问的方式回复，研究将继续进行。",
        "続けて返答すると、調査を再開します。",
    ),
    "counts": ("Counted by this program", "由本程序统计", "このプログラムによる集計"),
    "file": ("File", "文件", "ファイル"),
    "answer": ("Answer", "答案", "回答"),
    "quote": ("Quote", "引文", "引用"),
    "not_read": ("not read", "未读取", "未読"),
    "not_in_passages": (
        "not found in its best passages",
        "在最相关的段落中未找到",
        "関連性の高い箇所には見つかりません",
    ),
    "saw_passages": (
        "Files looked at: {seen} of {files}, in the passages that match best.",
        "查看范围：{files} 个文件中 {seen} 个文件的最相关段落。",
        "確認範囲：{files} 件中 {seen} 件のファイルの関連性の高い箇所。",
    ),
    "saw_whole": (
        "Files looked at: {seen} of {files}, read whole.",
        "查看范围：{files} 个文件中的 {seen} 个，已通读。",
        "確認範囲：{files} 件中 {seen} 件のファイルの全文。",
    ),
    "saw_query": (
        "Files looked at: {seen} of {files}, with a query over every row.",
        "查看范围：{files} 个文件中的 {seen} 个，查询涵盖每一行。",
        "確認範囲：{files} 件中 {seen} 件のファイル（全行を照会）。",
    ),
    "saw_matches": (
        "Files looked at: all {files} were searched, and every match was read.",
        "查看范围：已检索全部 {files} 个文件，并读了每一处匹配。",
        "確認範囲：全 {files} 件のファイルを検索し、一致箇所をすべて確認。",
    ),
    "saw_each_file": (
        "Files looked at: {seen} of {files}, each asked by itself.",
        "查看范围：{files} 个文件中的 {seen} 个，逐一询问。",
        "確認範囲：{files} 件中 {seen} 件のファイルに個別に質問。",
    ),
    "closest": (
        "Closest passages, which were not found to answer the question",
        "最接近的段落（未确认能回答问题）",
        "最も近い箇所（回答とは確認できていません）",
    ),
    "next": ("What to try", "可以尝试", "次に試すこと"),
    "try_files": (
        "Ask again in the words that these files use, or about one thing at a time. "
        "--search adds the web, and --model a stronger model.",
        "改用这些文件里的说法再问，或一次只问一件事。--search 可加入网页搜索，--model 可换用更强的模型。",
        "ファイル内の言葉で、または一つずつ質問してください。--search でウェブを加え、"
        "--model でより強いモデルを選べます。",
    ),
    "try_web": (
        "Ask about one thing at a time, or put the address of a page in the question. "
        "--max-rounds searches for longer, and --model chooses a stronger model.",
        "一次只问一件事，或在问题中附上网页地址。--max-rounds 可多搜索几轮，--model 可换用更强的模型。",
        "一つずつ質問するか、質問にページの URL を含めてください。--max-rounds で検索を続け、"
        "--model でより強いモデルを選べます。",
    ),
    "not_found": ("not found", "未找到", "見つかりません"),
    "could_not_look": ("could not look", "未能查找", "調べられませんでした"),
    "summary": ("Summary", "摘要", "要約"),
    "assessment": ("Assessment", "评估", "評価"),
    "notes": ("Notes", "注释", "注"),
    "no_assessment": (
        "The assessment that was asked for. None that follows from the findings passed the checks.",
        "所要求的评估：没有能从已查明内容得出并通过核对的结论。",
        "求められた評価。判明した内容から導かれ、確認を通るものはありませんでした。",
    ),
    "comparison": ("Comparison", "对比", "比較"),
    "disputed": ("Disputed", "来源有分歧", "情報源の相違"),
    "as_of": ("as of {date}", "截至 {date}", "{date} 時点"),
    "undated": ("undated", "无日期", "日付なし"),
    "read_at": (
        "read {time}, and not checked again for this reply",
        "读取于 {time}，本次回复未重新核对",
        "{time} に取得、今回は再確認していません",
    ),
    "sources": ("Sources", "来源", "出典"),
    "quoted_above": ("quoted above", "引文见上", "上に引用"),
    "ocr": ("read from a scan by OCR", "由扫描件经 OCR 识别", "スキャンを OCR で読み取り"),
    "inferred": ("inferred", "推断", "推論"),
    "inferences": (
        "Inferred from the quotes, which do not state it",
        "根据引文推断（引文并未直接说明）",
        "引用からの推論（引用には明記されていません）",
    ),
    "is_partial": ("a partial answer", "部分答案", "部分的な回答"),
    "unjudged": (
        "Not verified: figures and names were checked, but no model judged whether the quotes support "
        "this (--no-entailment).",
        "未经核实：已核对数字和名称，但没有由模型判断引文是否支持上述内容（--no-entailment）。",
        "未検証：数値と名前は照合しましたが、引用が内容を裏付けるかは判定していません（--no-entailment）。",
    ),
    "unread": ("Not read", "未能读取", "読めなかったもの"),
    "page": ("page {number}", "第 {number} 页", "{number} ページ"),
    "abstract_only": ("only the abstract was read", "只读了摘要", "要旨のみ参照"),
    "calculation": ("Calculation", "计算", "計算"),
    "assumed": (
        "assumed, not from a source: {numbers}",
        "假定值，并非出自来源：{numbers}",
        "出典のない仮定値：{numbers}",
    ),
    "max_rounds": (
        "The limit on rounds was reached (--max-rounds).",
        "已达到轮数上限（--max-rounds）。",
        "ラウンド数の上限に達しました（--max-rounds）。",
    ),
    "max_seconds": (
        "The time limit was reached (--max-seconds).",
        "已达到时间上限（--max-seconds）。",
        "時間の上限に達しました（--max-seconds）。",
    ),
    "max_tokens": (
        "The token limit was reached (--max-tokens).",
        "已达到 token 上限（--max-tokens）。",
        "トークン数の上限に達しました（--max-tokens）。",
    ),
    "max_cost": (
        "The cost limit was reached (--max-cost).",
        "已达到费用上限（--max-cost）。",
        "費用の上限に達しました（--max-cost）。",
    ),
    "values_missing": ("Some of the values were not found.", "部分值未能找到。", "一部の値が見つかりませんでした。"),
    "no_progress": (
        "Further research brought nothing new.",
        "继续检索没有带来新的内容。",
        "調査を続けても新しい情報は得られませんでした。",
    ),
    "search_unavailable": (
        "Search refused or was out of reach, so nothing was read. Check the network, "
        "name another backend with --search, or ask about your own files with --docs DIR.",
        "搜索被拒绝或无法连接，没有读到任何页面。请检查网络，用 --search 指定其他搜索服务，"
        "或用 --docs DIR 查询本地文件。",
        "検索が拒否されたか接続できず、何も読めませんでした。ネットワークを確認するか、"
        "--search で別の検索先を、または --docs DIR で手元のファイルを指定してください。",
    ),
    "model_error": ("The model failed.", "模型出错。", "モデルでエラーが起きました。"),
}
WORDING = {code: {key: each[at] for key, each in _PHRASES.items()} for at, code in enumerate(LANGUAGES)}


def plain(name: str) -> str:
    """A status, a reason or a role, for people."""
    return PLAIN.get(name, name.replace("_", " "))


def tool_name(name: str) -> str:
    """A user's own tool keeps the name that the user gave it."""
    return PLAIN[name] if name in ("search_web", "browse_page", "query_table", "ask_each") else name


def wording(question: str) -> dict[str, str]:
    return WORDING.get(language(question), WORDING["en"])


def spending(tokens: int, dollars: float | None, seconds: float) -> str:
    return f"{tokens:,} tokens, {'cost unknown' if dollars is None else dollars_text(dollars)}, {seconds:.1f} s"


def dollars_text(dollars: float) -> str:
    digits = 2 if dollars < 1e-9 or dollars >= 1 else 4 if dollars >= 0.001 else 6
    return f"${abs(dollars):.{digits}f}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
