"""Set the launches of each runtime in a cell beside the baseline's, and reject those that did other work."""

import re
from collections import defaultdict
from collections.abc import Sequence, Set
from pathlib import PurePosixPath

from hpcc_study.collect.same_work.evidence import products_of
from hpcc_study.collect.same_work.lines import Names
from hpcc_study.collect.same_work.products import Baseline, Finding
from hpcc_study.model.launch import LaunchSpec
from hpcc_study.model.outcome import Cause, Launch, Outcome
from hpcc_study.model.warnings import WarningCode
from hpcc_study.store.launch_folder import LaunchFolders

Judged = tuple[Launch, LaunchSpec]


def _names(launches: Sequence[Judged]) -> Names:
    role = launches[0][1].roles[0]
    words = re.findall(r"[\w./+-]+", " ".join([role.program, *role.arguments]))
    programs = {PurePosixPath(word).stem.lower().rstrip("0123456789") for word in words}
    return Names(
        frozenset(host for launch, _ in launches for host in launch.ending.hosts),
        frozenset(name for name in programs if name[:1].isalpha()),
    )


def _reject(launches: Sequence[Judged], difference: str) -> None:
    reason = (
        f"{difference}. If that does no harm, set same_output = false in the "
        "benchmark's file (for 'run', add --any-output) and repeat the command, which measures nothing again"
    )
    for launch, _ in launches:
        launch.outcome = Outcome("invalid", reason, Cause.OTHER_WORK)


def _has_fixtures(spec: LaunchSpec) -> bool:
    """A fixture may mount a folder that is gone, with the files in it, when the launch has ended."""
    return any(fixture.kind == "fixture" for fixture in spec.fixtures)


def _finding(
    own: Sequence[Judged], base: Sequence[Judged], baseline: Baseline, folders: LaunchFolders
) -> Finding:
    if all(x.ending.background for x, _ in own) and not any(x.ending.background for x, _ in base):
        return Finding("its program left a process running in the background, and the baseline's left none")
    has_drifted = False
    for launch, spec in own:
        for products in products_of(launch, spec, folders[launch.run_id], baseline.names):
            finding = baseline.judge(products, may_lack_files=_has_fixtures(spec))
            if finding.difference:
                return Finding(f"in {launch.run_id}, {finding.difference}")
            has_drifted |= finding.has_drifted
    return Finding(has_drifted=has_drifted)


def compare_outputs(
    launches: Sequence[Judged],
    baselines: Set[str],
    folders: LaunchFolders,
    *,
    same_output: bool,
    rejected: Set[str],
) -> None:
    """`launches` are the valid ones of one cell. `baselines` names the baseline and its control.

    `rejected` are the launches that an earlier comparison has rejected.
    """
    base, others = list[Judged](), defaultdict[str, list[Judged]](list)
    for launch, spec in launches:
        (base if launch.runtime in baselines else others[launch.runtime]).append((launch, spec))
    if not same_output:
        for launch, _ in (each for own in others.values() for each in own):
            launch.outcome.warned.append(WarningCode.ANY_OUTPUT())
        return
    # One launch cannot show what varies anyway, and it gives no verdict either.
    if len(base) < 2:
        for own in others.values():
            if any(launch.run_id in rejected for launch, _ in own):
                _reject(own, "the baseline's output that showed it is gone")
        return
    if not others:
        return
    names = _names(launches)
    samples = [
        products
        for launch, spec in base
        for products in products_of(launch, spec, folders[launch.run_id], names)
    ]
    baseline = Baseline(samples, names, launches[0][1].cell.ranks)
    for own in others.values():
        finding = _finding(own, base, baseline, folders)
        if finding.difference:
            _reject(own, finding.difference)
        elif finding.has_drifted:
            for launch, _ in own:
                launch.outcome.warned.append(WarningCode.DRIFTS_APART())
