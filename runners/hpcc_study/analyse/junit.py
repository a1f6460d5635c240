"""Write the gate's checks as JUnit XML, which CI servers show as tests."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from hpcc_study.analyse.gate import Check
from hpcc_study.store.files import write_text


def _printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def discard_junit(file: Path) -> None:
    """If this gate ends in an error, a CI server must not publish the last one's result."""
    with suppress(OSError, ElementTree.ParseError):
        if file.is_file() and ElementTree.parse(file).getroot().tag == "testsuites":
            file.unlink()


def write_junit(file: Path, name: str, checks: Sequence[Check]) -> None:
    counts = {
        "tests": str(len(checks)),
        "failures": str(sum(check.failed for check in checks)),
        "errors": "0",
    }
    suites = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(suites, "testsuite", counts, name=_printable(name))
    for check in checks:
        case = ElementTree.SubElement(suite, "testcase", classname=check.runtime or "study", name=check.name)
        text = _printable(check.text)
        kind, keys = ("failure", {"message": text}) if check.failed else ("system-out", {})
        ElementTree.SubElement(case, kind, keys).text = text
    ElementTree.indent(suites)
    write_text(file, ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True).decode() + "\n")
