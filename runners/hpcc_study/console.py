"""Messages for the user. Text is never read as markup, and lines are never wrapped."""

from rich.console import Console

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    """Progress goes to standard error, so that standard output holds only results."""
    err.print(message)


def warn(message: str) -> None:
    err.print(f"Warning: {message}", style="yellow")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("es" if noun.endswith("ch") else "s") * (number != 1)
