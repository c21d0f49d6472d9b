"""A tool for the fictional leases: research-agent QUESTION --tools-from examples/lease_tools.py"""

from research_agent import tool

OPEN_REPAIRS = {"Alder House": 2, "Mill Yard": 0, "Quay Loft": 5}


@tool(local=True)  # it sends nothing out, so it may be given names from the leases
def open_repairs(building: str) -> str:
    """Count the open repairs at a building.

    Args:
        building: its name, as on the lease
    """
    if building not in OPEN_REPAIRS:
        raise ValueError(f"Choose from {', '.join(OPEN_REPAIRS)}.")
    return f"{building} has {OPEN_REPAIRS[building]} open repairs."
