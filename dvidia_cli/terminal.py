"""Terminal output. Nothing from a user's files is read as markup or control codes."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
_COLOURS = {"good": "green", "fair": "yellow", "poor": "red", "unknown": "default"}


def say(text: str, style: str | None = None) -> None:
    from dvidia_core.errors import one_line

    console.print(one_line(text), style=style)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the fraction done. The bar is shown only on a terminal."""
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns, hidden = (title, BarColumn(), TimeElapsedColumn()), not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("", total=1.0)
        yield lambda done: bar.update(task, completed=done)


def say_warnings(warnings: list[dict[str, str]]) -> None:
    for warning in warnings:
        say(f"Warning: {warning['message']}", "yellow")


def say_report(data: Mapping[str, Any], page: Path) -> None:
    for sentence in data["findings"]:
        say(sentence)
    say_warnings(data["warnings"])
    console.print()
    say_verdict(data["verdict"])
    say(f"Report: {page}", "bold")


def say_verdict(verdict: Mapping[str, Any]) -> None:
    say(verdict["sentence"], f"bold {_COLOURS[verdict['level']]}")
    for cause in verdict["causes"]:
        say(cause["message"])
    if step := verdict["next_step"]:
        say(f"Next: {step['reason']}")
        say(f"$ {step['command']}", "cyan")
