"""How launches are named. The job script builds the same names."""


def block_key(cell_name: str, number: int | str) -> str:
    return f"{cell_name}-b{number}"


def run_id(block: str, runtime: str) -> str:
    return f"{block}-{runtime}"


def attempt_id(first: str, attempt: int) -> str:
    """A retry has a folder of its own. No name can hold the @."""
    return first if attempt == 1 else f"{first}@{attempt}"


def split_attempt(folder: str) -> tuple[str, int]:
    first, _, attempt = folder.partition("@")
    return (first, int(attempt)) if attempt.isdecimal() else (folder, 1)
