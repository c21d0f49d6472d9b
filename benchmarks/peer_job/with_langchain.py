"""LangChain's create_agent, async. Arguments: EXTRACTOR MODEL_URL SEARCH_URL QUESTION...

LangChain ships no page reader. "beautifulsoup" does what WebBaseLoader does (aiohttp, html.parser, get_text), without
the cost of importing langchain-community. "trafilatura" finds the article, and "nothing" hands over the markup.
"""

import asyncio
import json
import sys

import aiohttp
from langchain.agents import create_agent
from langchain.tools import tool
from langchain_openai import ChatOpenAI


def extract(extractor: str, page: str) -> str:
    """Each variant pays only for its own imports."""
    if extractor == "beautifulsoup":
        from bs4 import BeautifulSoup

        return BeautifulSoup(page, "html.parser").get_text()
    if extractor == "trafilatura":
        import trafilatura

        return trafilatura.extract(page, fast=True, include_comments=False)
    return page


async def main(extractor: str, model_url: str, search_url: str, *questions: str) -> None:
    @tool
    async def web_search(query: str) -> str:
        """Searches the web."""
        async with session.get(f"{search_url}/search", params={"q": query, "format": "json"}) as reply:
            hits = (await reply.json())["results"]
        return "\n\n".join(f"[{hit['title']}]({hit['url']})\n{hit['content']}" for hit in hits)

    @tool
    async def visit_webpage(url: str) -> str:
        """Reads the text of a web page."""
        async with session.get(url) as reply:
            return extract(extractor, await reply.text())

    async def ask(question: str) -> None:
        state = await agent.ainvoke({"messages": [{"role": "user", "content": question}]})
        print(json.dumps({"question": question, "answer": state["messages"][-1].content}))

    agent = create_agent(ChatOpenAI(model="m", base_url=model_url, api_key="none"), [web_search, visit_webpage])
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*map(ask, questions))


asyncio.run(main(*sys.argv[1:]))
