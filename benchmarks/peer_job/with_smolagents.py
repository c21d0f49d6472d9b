"""smolagents' ToolCallingAgent with its stock page reader. Arguments: MODEL_URL SEARCH_URL QUESTION..."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import requests
from smolagents import LogLevel, OpenAIModel, ToolCallingAgent, VisitWebpageTool, tool

model_url, search_url, *questions = sys.argv[1:]
model = OpenAIModel("m", api_base=model_url, api_key="none")


@tool
def web_search(query: str) -> str:  # none of the stock search tools speaks SearXNG
    """Searches the web.

    Args:
        query: What to search for.
    """
    hits = requests.get(f"{search_url}/search", {"q": query, "format": "json"}, timeout=20).json()["results"]
    return "\n\n".join(f"[{hit['title']}]({hit['url']})\n{hit['content']}" for hit in hits)


def ask(question: str) -> str:
    # An agent holds its run's memory, so questions share only the model.
    agent = ToolCallingAgent([web_search, VisitWebpageTool()], model, verbosity_level=LogLevel.OFF)
    return json.dumps({"question": question, "answer": agent.run(question)})


with ThreadPoolExecutor(len(questions)) as threads:
    print("\n".join(threads.map(ask, questions)))
