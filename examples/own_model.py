"""Researches with your own client for a model: python examples/own_model.py QUESTION SERVER_URL MODEL"""

import sys

import httpx

from research_agent import Agent, ModelProfile, Reply, Request


class ChatServer:
    profile = ModelProfile(prompts="standard", evidence_tokens=2000)

    def __init__(self, url: str, name: str) -> None:
        self.url, self.name = url, name

    async def complete(self, request: Request) -> Reply:
        body = {"model": self.name, "messages": request.messages, "max_tokens": request.max_tokens}
        async with httpx.AsyncClient(timeout=None) as client:  # the run has the deadline
            response = await client.post(f"{self.url}/chat/completions", json=body)
        choice = response.raise_for_status().json()["choices"][0]
        return Reply(choice["message"]["content"], cut_off=choice["finish_reason"] == "length")


if __name__ == "__main__":
    with Agent(model=ChatServer(*sys.argv[2:])) as agent:
        print(agent.research(sys.argv[1]).reply)
