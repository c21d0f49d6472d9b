"""The plan request for a small model."""

from research_agent.core.findings import gaps_of, sub_tasks
from research_agent.core.state import State, TaskState
from research_agent.models.model import Request
from research_agent.researching.strategies.replies import TEXT, array_schema, object_schema
from research_agent.researching.strategies.small.examples import taught
from research_agent.researching.strategies.standard.report import Plan, SubQuestion
from research_agent.researching.strategies.views import Ask
from research_agent.retrieval.excerpt import defuse

_EXAMPLES = {
    "How do I keep my files safe with Lumo?": [
        ("How do I make a backup with Lumo?", "Making a backup"),
        ("How do I restore a file with Lumo?", "Restoring a file"),
        ("How long does Lumo keep backups?", "How long backups are kept"),
    ],
    "How do I move files with lumo sync, lumo copy and lumo send?": [
        ("What does lumo sync do?", "lumo sync"),
        ("What does lumo copy do?", "lumo copy"),
        ("What does lumo send do?", "lumo send"),
    ],
    "Compare the Orla Dam and the Kinloch Dam.": [
        ("When was the Orla Dam built?", "Construction"),
        ("When was the Kinloch Dam built?", "Construction"),
        ("How high is the Orla Dam?", "Height"),
        ("How high is the Kinloch Dam?", "Height"),
    ],
    "介绍一下青屿灯塔。": [
        ("青屿灯塔在哪里？", "位置"),
        ("青屿灯塔是什么时候建成的？", "历史"),
        ("青屿灯塔有多高？", "高度"),
    ],
}
INSTRUCTIONS = taught(
    "You split a broad question into short factual questions. Each names its subject and asks one thing, and has a "
    "short heading. Use only names from the broad question, and write in its language. Reply in JSON.",
    *(
        (f"Question: {broad}", {"questions": [{"question": text, "heading": heading} for text, heading in parts]})
        for broad, parts in _EXAMPLES.items()
    ),
)
MAX_QUESTIONS, MAX_FURTHER, MAX_REPLY_TOKENS = 5, 2, 400


async def plan(state: State, main: TaskState, most: int, ask: Ask) -> list[SubQuestion]:
    """A small model cannot weigh findings, so its second wave is the gaps that the verifier named."""
    if researched := sub_tasks(state):
        headings = {task.id: task.heading for task in state.planned}
        gaps = [SubQuestion(question=gap, heading=headings[t.id]) for t in researched for gap in gaps_of(t)[:1]]
        return gaps[:MAX_FURTHER]
    part = object_schema(question=TEXT, heading=TEXT)
    schema = object_schema(questions=array_schema(part, minItems=1, maxItems=min(most, MAX_QUESTIONS)))
    prompt = defuse("\n".join([*(f"Earlier: {turn}" for turn in main.context[-1:]), f"Question: {main.question}"]))
    return (await ask(Request(INSTRUCTIONS, prompt, schema, MAX_REPLY_TOKENS), Plan.parse)).questions
