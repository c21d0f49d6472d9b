"""benchmarks/prepare.py, on small files in the published formats. All their text is made up."""

import gzip
import importlib
import io
import json
import random
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT
from reportlab.pdfgen.canvas import Canvas

BENCHMARKS = ROOT / "benchmarks"
BRIDGE = "It rains often. The long stone bridge over the Esk was opened in 1871 by the mayor of Eskvale. It is grey."
MILL = "Eskvale's mill stands idle."
TOWER = "卢门塔是一座灯塔。塔高42米，位于港口北侧。"
FERRY = ["The Lumen Ferry is a boat.", " Ida Voss built it."]
VOSS = ["Ida Voss was born in Tarn."]
TARN = "Tarn is a village."
CHOIR = ["The Tarn Choir was founded by Olle Brandt."]


def put(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = "\n".join(map(json.dumps, content)) if path.suffix == ".jsonl" else json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def ids(**lists):
    for name, keys in lists.items():
        put(f"ids/{name.replace('_', '-')}.txt", "".join(f"{key}\n" for key in keys))


def rows(name):
    data = Path("data", name).read_bytes()
    return [json.loads(line) for line in (gzip.decompress(data) if name.endswith(".gz") else data).splitlines()]


@pytest.fixture
def module(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return lambda name: importlib.import_module(f"published.{name}")


@pytest.fixture
def prepare(module, monkeypatch):
    """Runs the command, and returns its error if it has one."""

    def run(name):
        monkeypatch.setattr(sys, "argv", ["prepare.py", name, "in", "--out", "data", "--ids", "ids"])
        try:
            runpy.run_path(str(BENCHMARKS / "prepare.py"), run_name="__main__")
        except SystemExit as stop:
            return stop.code

    return run


def squad(text, question, answer, *more):
    answers = [{"text": each, "answer_start": text.index(each)} for each in (answer, *more)]
    qas = [{"id": "s1", "question": question, "answers": answers}, {"id": "s2", "question": "Why?", "answers": []}]
    paragraphs = [{"context": MILL, "qas": []}, {"context": text, "qas": qas}]
    return {"data": [{"title": "Esk_Bridge", "paragraphs": paragraphs}]}


def hotpot(id_, question, answer, context):
    facts = [[title, len(sentences) - 1] for title, sentences in context] + [[context[0][0], 90]]
    return [{"_id": id_, "question": question, "answer": answer, "supporting_facts": facts, "context": context}]


@pytest.fixture
def wikipedia(module):
    digest, opened = module("wikipedia").digest, "When was the Esk bridge opened?"
    put("in/dev-v2.0.json", squad(BRIDGE, opened, "1871", "1871", "in 1871"))
    put("in/xquad/xquad.en.json", squad(BRIDGE, "What colour is the Esk bridge?", "grey"))
    put("in/xquad/xquad.zh.json", squad("桥是灰色的。", "埃斯克桥是什么颜色？", "灰色"))
    qas = [{"query_id": "DEV_0_QUERY_0", "query_text": "卢门塔有多高？", "answers": ["四十二米", 42]}]
    put("in/cmrc2018/data/cmrc2018_dev.json", [{"title": "卢门塔", "context_text": TOWER, "qas": qas}])
    context = [["Lumen Ferry", FERRY], ["Ida Voss", VOSS]]
    put("in/hotpot_dev_distractor_v1.json", hotpot("h1", "Where was the Lumen Ferry's builder born?", "Tarn", context))
    put("in/hotpot_train_v1.1.json", hotpot("t1", "Who founded the choir?", "Olle Brandt", [["Tarn Choir", CHOIR]]))
    paragraphs = [{"title": "Tärn (village)", "paragraph_text": text} for text in ("Another paragraph.", TARN)]
    put("in/musique_ans_v1.0_train.jsonl", [{"paragraphs": paragraphs}])
    pages = [f"{digest('Esk Bridge', MILL)} {digest('Esk Bridge', BRIDGE)}", digest("卢门塔", TOWER)]
    pages += [digest("Ida Voss", *VOSS), digest("Lumen Ferry", *FERRY), digest("Tärn (village)", TARN)]
    ids(pages=pages, single=[digest("Esk Bridge", opened, "1871")], chinese=["DEV_0_QUERY_0"], crosslingual=["s1"])
    ids(multihop=["h1"], unanswerable=["t1"])


def test_the_listed_pages_are_built_in_order_and_no_others(wikipedia, prepare):
    assert prepare("wikipedia") is None
    pages = rows("pages.jsonl.gz")
    assert [page["paragraphs"] for page in pages] == [[MILL, BRIDGE], [TOWER], VOSS, ["".join(FERRY)], [TARN]]
    assert [page["id"][:-7] for page in pages[:2] + pages[4:]] == ["en-esk-bridge", "zh", "en-tarn-village"]


def test_a_page_has_the_id_that_the_subtle_claims_cite(module):
    title = module("question_sets").Paragraph("University of Missouri–Kansas City", "")
    assert f'"{module("wikipedia").page_id(title)}"' in (BENCHMARKS / "data/entailment-held-out.jsonl").read_text()


def test_each_question_has_its_answers_and_support(wikipedia, prepare):
    prepare("wikipedia")
    found = {path.stem: rows(f"questions/{path.name}")[0] for path in Path("data/questions").iterdir()}
    assert {name: (row["answers"], [each["text"] for each in row["support"]]) for name, row in found.items()} == {
        "single": (["1871", "in 1871"], ["the Esk was opened in 1871 by the mayor of Eskvale."]),
        "chinese": (["四十二米", "42"], ["塔高42米，位于港口北侧。"]),
        "crosslingual": (["灰色", "grey"], ["It is grey."]),
        "multihop": (["Tarn"], ["Ida Voss built it.", *VOSS]),
        "unanswerable": ([], []),
    }
    assert found["crosslingual"]["question"] == "埃斯克桥是什么颜色？"
    assert found["crosslingual"]["english"] == "What colour is the Esk bridge?"


def test_support_always_holds_the_answer_and_stands_in_the_paragraph(module):
    around, pick = module("question_sets").around, random.Random(0)
    for _ in range(500):
        text = "".join(pick.choices(["word", " ", " ", ". ", "塔高", "。", "3.5", "!"], k=30))
        start = pick.randrange(len(text))
        answer = text[start : start + pick.randint(1, 12)]
        support = around(text, start, len(answer))
        assert answer.strip() in support and support in text


@pytest.mark.skipif(sys.platform != "linux", reason="host.py measures through /proc")
def test_the_host_benchmark_runs_on_the_output(wikipedia, prepare):
    prepare("wikipedia")
    for name in ("single", "chinese", "crosslingual"):  # each set costs a process
        Path(f"data/questions/{name}.jsonl").unlink()
    done = subprocess.run([sys.executable, BENCHMARKS / "host.py", "data"], capture_output=True, text=True)
    assert "| multihop | 1 | 100% |" in done.stdout, done.stderr


def test_the_two_large_files_may_be_left_out(wikipedia, prepare, capsys):
    Path("in/hotpot_train_v1.1.json").unlink()
    Path("in/musique_ans_v1.0_train.jsonl").unlink()
    assert prepare("wikipedia") is None
    assert "Found 4 of the 5 listed pages" in capsys.readouterr().out
    assert not Path("data/questions/unanswerable.jsonl").exists()


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (None, "hotpot_dev_distractor_v1.json is missing"),
        ("<html>Not found</html>", "hotpot_dev_distractor_v1.json is not in its published format"),
        (b"\x1f\x8b\xff", "is not in its published format"),
        ({"data": []}, "is not in its published format"),
        ([], "lacks 1 of the 1 listed rows, such as h1"),
        (hotpot("h1", "Who?", "Ida", [["Ida Voss", ["Ida Voss was born at sea."]]]), "is not the listed version"),
    ],
)
def test_a_wrong_file_gets_a_clear_error_and_nothing_is_written(wikipedia, prepare, content, error):
    path = Path("in/hotpot_dev_distractor_v1.json")
    path.unlink() if content is None else put(path, content)
    assert error in prepare("wikipedia")
    assert not Path("data").exists()


def test_nothing_is_overwritten(wikipedia, prepare):
    put("data/pages.jsonl.gz", "mine")
    assert "pages.jsonl.gz already exists" in prepare("wikipedia")
    assert [path.read_text() for path in Path("data").iterdir()] == ["mine"]


def test_wice(prepare):
    for split, label in (("dev", "supported"), ("test", "partially_supported")):
        row = {"label": label, "claim": TARN, "evidence": ["# Tarn", TARN], "meta": {"id": f"{split}1"}}
        put(f"in/wice/data/entailment_retrieval/claim/{split}.jsonl", [row, row | {"meta": {"id": "other"}}])
    ids(wice=["test1", "dev1"])
    assert prepare("wice") is None
    found = [(row["id"], row["claim"], row["source"], row["supported"]) for row in rows("support/wice.jsonl")]
    assert found == [("wice-test1", TARN, f"# Tarn\n{TARN}", False), ("wice-dev1", TARN, f"# Tarn\n{TARN}", True)]


def test_factcheck(prepare):
    opinion = {"claims": [], "auto_evidence": [], "stance_claim_autoEvid": []}
    labels = [["irrelevant"], ["partially-support", "completely-support"]]
    facts = {"claims": [MILL, TARN], "auto_evidence": [["a"], ["b", "c"]], "stance_claim_autoEvid": labels}
    responses = [{"sentences": {"sentence1": opinion}}, {"sentences": {"sentence1": opinion, "sentence2": facts}}]
    put("in/Factcheck-GPT/factcheck-GPT-benchmark.jsonl", responses)
    ids(factcheck=["01-1-1-1", "01-1-1-0", "01-1-0-0"])
    assert prepare("factcheck") is None
    found = [(row["claim"], row["source"], row["supported"]) for row in rows("support/factcheck.jsonl")]
    assert found == [(TARN, "c", True), (TARN, "b", False), (MILL, "a", False)]


@pytest.mark.parametrize(
    ("justification", "numbers"),
    [
        (None, []),
        ("In 2022, (1204 - 350) / 12 = 777, or 100%", ["1204", "350"]),
        ("The line item name, as seen in the 10K, was: Ferry fares. Then divide.", ["1204", "980"]),
        ("Metric 1: Coal. It is a single line item named: Coal bought.\n\nMetric 2: none", ["350", "310"]),
    ],
)
def test_filings(prepare, justification, numbers):
    canvas = Canvas(pdf := io.BytesIO())
    for text in ("Cover", "Ferry fares 1,204"):
        canvas.drawString(72, 720, text)
        canvas.showPage()
    canvas.save()
    table = "2022\n2021\nFerryfares\n$\n1,204 $\n980 \nCoal bought\n(350)\n(310)\nBoats\n12\nOwned\n100%"
    row = {"financebench_id": "f1", "doc_name": "ESK_10K", "question": "Did fares rise?", "answer": "Yes"}
    row |= {"justification": justification, "evidence": [{"evidence_text": table, "evidence_page_num": 1}]}
    put("in/financebench/data/financebench_open_source.jsonl", [row, row | {"financebench_id": "f2", "doc_name": "X"}])
    ids(filings=["f1"])
    put("in/financebench/pdfs/ESK_10K.pdf", "version 1 of a pointer to a large file")
    assert "ESK_10K.pdf is not in its published format" in prepare("filings")
    put("in/financebench/pdfs/ESK_10K.pdf", pdf.getvalue())
    assert prepare("filings") is None
    [found] = rows("filings/questions.jsonl")
    assert (found["numbers"], found["evidence"], found["page_text"]) == (numbers, table, "Ferry fares 1,204")
    assert Path("data/filings/pdf/ESK_10K.pdf").read_bytes() == pdf.getvalue()


def test_html(prepare):
    legacy = f"<p>{TOWER}</p>".encode("gb18030")
    put("in/trafilatura/tests/evaldata.json", {"https://example.org/": {"file": "a b.html", "with": ["灯塔"]}})
    put("in/trafilatura/tests/eval/a b.html", legacy)
    body = "\n\n".join(["Menu", BRIDGE, "The second long paragraph.", MILL, "The fourth long paragraph.", *VOSS])
    put("in/article-extraction-benchmark/ground-truth.json", {"0a": {"articleBody": body}})
    put("in/article-extraction-benchmark/html/0a.html.gz", gzip.compress(b"<p>zipped</p>"))
    put("in/readability/test/test-pages/tower/expected.html", f"<div><p>首页</p><p><b>{TOWER}</b></p></div>")
    put("in/readability/test/test-pages/tower/source.html", "<p>source</p>")
    ids(trafilatura=["eval/a b.html"], article_extraction_benchmark=["0a"], readability=["tower"])
    assert prepare("html") is None
    labels = json.loads(Path("data/html/expected.json").read_bytes())
    assert [(Path("data/html", label["file"]).read_bytes(), label["must_have"]) for label in labels] == [
        (legacy, ["灯塔"]),
        (b"<p>zipped</p>", [BRIDGE[:70], MILL, *VOSS]),
        (b"<p>source</p>", [TOWER]),
    ]
