"""Compare the process of each runtime with the baseline's, fact by fact."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from hpcc_study.collect.process_facts import UNKNOWN, Facts, read_facts
from hpcc_study.model.difference import Difference, Rule
from hpcc_study.model.outcome import Launch
from hpcc_study.resources import DEFINITIONS
from hpcc_study.store.launch_folder import LaunchFolder

_MOST_BLOCKS = 3  # of a cell. A fact must differ in each, so that one that varies by chance is left out.
# Where one side has no such fact, that is itself a finding. A missing fact of another kind could not be read.
_MAY_BE_ABSENT = {"library": "not loaded", "variable": "unset"}


@cache
def _rules() -> list[tuple[re.Pattern[str], Rule]]:
    with (DEFINITIONS / "causes.csv").open(encoding="utf-8", newline="") as file:
        return [
            (
                re.compile(f"(?s)(?:{row['kind']})\t(?:{row['name']})"),
                Rule(
                    row["id"], row["class"], float(row["weight"]), row["parts"], row["apply"], row["meaning"]
                ),
            )
            for row in csv.DictReader(file)
        ]


@cache
def rule_for(kind: str, name: str) -> Rule:
    return next(rule for pattern, rule in _rules() if pattern.fullmatch(f"{kind}\t{name}"))


def _facts(launch: Launch) -> Facts:
    facts = read_facts(LaunchFolder(launch.described_in).facts())
    facts["placement", "CPU masks"] = launch.facts.get("cpu_masks") or UNKNOWN
    facts["program", "executable"] = launch.facts.get("executable") or UNKNOWN
    return facts


def compare_facts(own: Facts, base: Facts) -> dict[tuple[str, str], tuple[str, str]]:
    found = {}
    for key in own.keys() | base.keys():
        absent = _MAY_BE_ABSENT.get(key[0], UNKNOWN)
        values = own.get(key, absent), base.get(key, absent)
        # A file or a value that could not be hashed still differs from none at all.
        if values[0] != values[1] and (UNKNOWN not in values or (absent != UNKNOWN and absent in values)):
            found[key] = values
    return found


def _rule(kind: str, name: str, value: str) -> Rule:
    rule = rule_for(kind, name)
    # Some runtimes pass on only the variables that they are told of.
    if kind == "variable" and value == "unset" and rule.category == "confounder" and not rule.id:
        return rule._replace(category="nature", weight=rule.weight / 2)
    return rule


def differences(launches: Sequence[Launch], baseline: str) -> Iterator[Difference]:
    blocks: dict[object, dict[int | None, dict[str, Launch]]] = defaultdict(lambda: defaultdict(dict))
    for launch in (launch for launch in launches if launch.ok and launch.described_in):
        blocks[launch.shape][launch.block][launch.runtime] = launch
    for of_cell in blocks.values():
        lasting: dict[str, dict[tuple[str, str], tuple[str, str]]] = {}
        for block in [block for block in of_cell.values() if baseline in block][:_MOST_BLOCKS]:
            base, shape = _facts(block[baseline]), block[baseline].shape
            for runtime in sorted(block.keys() - {baseline}):
                found = compare_facts(_facts(block[runtime]), base)
                lasting[runtime] = {
                    key: found[key] for key in lasting.get(runtime, found).keys() & found.keys()
                }
        for runtime, found in lasting.items():
            for (kind, name), (value, baseline_value) in sorted(found.items()):
                if (rule := _rule(kind, name, value)).category != "ignored":
                    yield Difference(runtime, baseline, shape, kind, name, value, baseline_value, rule)
