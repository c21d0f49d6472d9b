"""The plan request for a small model."""

from research_agent.evidence.excerpt import defuse
from research_agent.models.model import Request
from research_agent.strategies.replies import TEXT, array_schema, object_schema, parse
from research_agent.strategies.small.examples import taught
from research_agent.strategies.stage import Ask
from research_agent.strategies.standard.plan import Plan, PlanView, SubQuestion

INSTRUCTIONS = taught(
    "You split a broad question into short factual questions. Each names its subject and asks one thing. "
    "Use only names from the broad question, and write in its language. Reply in JSON.",
    (
        "Question: How do I keep my files safe with Lumo?",
        {
            "questions": [
                "How do I make a backup with Lumo?",
                "How do I restore a file with Lumo?",
                "How long does Lumo keep backups?",
            ]
        },
    ),
    (
        "Question: How do I move files with lumo sync, lumo copy and lumo send?",
        {"questions": ["What does lumo sync do?", "What does lumo copy do?", "What does lumo send do?"]},
    ),
    (
        "Question: Compare the Orla Dam and the Kinloch Dam.",
        {
            "questions": [
                "When was the Orla Dam built?",
                "When was the Kinloch Dam built?",
                "How high is the Orla Dam?",
                "How high is the Kinloch Dam?",
            ]
        },
    ),
    (
        "Question: 介绍一下青屿灯塔。",
        {"questions": ["青屿灯塔在哪里？", "青屿灯塔是什么时候建成的？", "青屿灯塔有多高？"]},
    ),
)
MAX_QUESTIONS, MAX_REPLY_TOKENS = 5, 400


async def plan(view: PlanView, ask: Ask) -> list[SubQuestion]:
    """A small model cannot weigh findings, so its second wave is the gaps that the verifier named."""
    if view.researched:
        return [SubQuestion(question=gap) for _, _, gaps in view.researched for gap in gaps[:1]][:2]
    schema = object_schema(questions=array_schema(TEXT, minItems=1, maxItems=min(view.most, MAX_QUESTIONS)))
    prompt = defuse("\n".join([*(f"Earlier: {turn}" for turn in view.context[-1:]), f"Question: {view.question}"]))
    request = Request(INSTRUCTIONS, prompt, schema, MAX_REPLY_TOKENS)
    return (await ask(request, lambda reply: parse(Plan, reply))).questions
