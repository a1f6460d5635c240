"""The commands that messages advise. Each can be pasted into the shell as it is printed."""

from shlex import join

_study_as_given: dict[str, object] = {}


def command(*words: object) -> str:
    return join(["hpcc-study", *map(str, words)])


def remember(key: str, value: object) -> None:
    """Note the running command's `study`, `site` or `out`."""
    _study_as_given[key] = value


def at_site(*words: object) -> str:
    """Return a command for the site that the running one was given."""
    site = _study_as_given.get("site")
    return command(*words, *(["--site", site] if site else []))


def on_study(name: str, *options: str) -> str:
    """Return another command for the study, site and folder that the running one was given."""
    out = _study_as_given.get("out")
    return at_site(name, _study_as_given.get("study") or "STUDY", *options, *(["--out", out] if out else []))
