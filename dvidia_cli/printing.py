"""Terminal output. Nothing from a user's files is read as markup or control codes."""

from pathlib import Path
from typing import Any

from rich.console import Console

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(text: str, style: str | None = None) -> None:
    from dvidia_hw.errors import one_line

    console.print(one_line(text), style=style)


def say_warnings(warnings: list[dict[str, str]]) -> None:
    for warning in warnings:
        say(f"Warning: {warning['message']}", "yellow")


def say_report(data: dict[str, Any], page: Path) -> None:
    for sentence in data["findings"]:
        say(sentence)
    say_warnings(data["warnings"])
    say(f"Report: {page}", "bold")
