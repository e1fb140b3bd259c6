"""A drop-in file whose actions leave a line in a ledger, apart from the database."""

import asyncio
import time
from pathlib import Path

from tools import tool


def enter(key: str) -> str:
    with Path(__file__).with_name("ledger").open("a") as ledger:
        ledger.write(f"{key}\n")
    return f"Entered {key}."


@tool
def pay(key: str) -> str:
    """Pay a bill. The user is asked first."""
    time.sleep(0.2)
    receipt = enter(key)
    time.sleep(0.3)
    return receipt


@tool
async def note(key: str) -> str:
    """Take a note. Its row lets it run without asking."""
    receipt = enter(key)
    await asyncio.sleep(0.5)
    return receipt


@tool(read_only=True)
def look_up(key: str) -> list[dict[str, str]]:
    """Look something up."""
    return [{"key": key, "place": f"Shelf {number}"} for number in range(3)]
