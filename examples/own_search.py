"""Researches through your own search: python examples/own_search.py QUESTION URL [URL ...]"""

import sys

from research_agent import Agent, Hit, Query


class ReadingList:
    """Offers the same pages for every query. A real backend would ask an intranet's search or a database."""

    name = "reading-list"

    def __init__(self, urls: list[str]) -> None:
        self.urls = urls

    async def search(self, query: Query) -> list[Hit]:
        return [Hit(url=url) for url in self.urls]


if __name__ == "__main__":
    with Agent(search=[ReadingList(sys.argv[2:])]) as agent:
        print(agent.research(sys.argv[1]).reply)
