"""A travel planner over five tools of its own. Every place and price here is fictional.

    RESEARCH_AGENT_MODEL=PROVIDER:NAME python examples/travel_planner.py

The plan is made of checked claims, so it cannot name a place or a price that no tool returned.
"""

from typing import Literal

from research_agent import research, tool

Town = Literal["Eskvale", "Port Lumen"]


@tool
def find_destination(interest: Literal["hills", "sea"]) -> str:
    """Suggest a town for a trip."""
    return "Port Lumen is a harbour town by the sea." if interest == "sea" else "Eskvale is a town in the hills."


@tool
def weather(town: Town) -> list[str]:
    """Give the weekend's weather forecast."""
    return [f"Saturday is sunny in {town}.", f"Sunday brings rain in {town}."]


@tool
def sights(town: Town) -> list[dict[str, str]]:
    """List a town's sights, with their prices."""
    outdoors, indoors = ("Gull Tower", "Net Museum") if town == "Port Lumen" else ("Crag Walk", "Wool Hall")
    return [
        {"sight": outdoors, "kind": "outdoors", "price": "6 crowns"},
        {"sight": indoors, "kind": "indoors", "price": "9 crowns"},
    ]


@tool
def restaurants(town: Town, max_price: int = 100) -> list[dict[str, str]]:
    """List places to eat.

    Args:
        max_price: the most that a meal may cost, in crowns
    """
    menu = {"The Brine Pot": 18, "Casa Farol": 42} if town == "Port Lumen" else {"The Shorn Ewe": 15}
    return [{"restaurant": name, "meal": f"{price} crowns"} for name, price in menu.items() if price <= max_price]


@tool
def transport(town: Town) -> str:
    """Say how to get to a town from the capital."""
    return f"The train to {town} leaves at 08:10 and costs 24 crowns."


if __name__ == "__main__":
    plan = research(
        "Plan a cheap weekend by the sea.",
        tools=[find_destination, weather, sights, restaurants, transport, "calculate"],
        instructions='You plan trips. Use every tool. Begin each claim with "Day 1:" or "Day 2:", in order.',
        require_sources=True,
    )
    print(plan.reply)
