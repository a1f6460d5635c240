"""One text file that tells a help desk what the site is like, and what went wrong there."""

import platform
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from hpcc_study import __version__
from hpcc_study.collect.diagnosis import Finding
from hpcc_study.collect.survey import survey
from hpcc_study.config.load import LoadedSite
from hpcc_study.doctor.secrets import Redactor
from hpcc_study.errors import StudyError, last_lines
from hpcc_study.executors.slurm.discover import describe_site
from hpcc_study.provision.toolchain import output_of, site_environment
from hpcc_study.store.files import read_raw, write_text
from hpcc_study.store.folder import Results
from hpcc_study.store.jobs import JobFiles
from hpcc_study.store.launch_folder import LaunchFolders
from hpcc_study.study.loading import load_study, site_of

BUNDLE = Path("hpcc-study-bundle.txt")

_MOST_LINES = 200  # of one log
_MOST_LAUNCHES = 5

Section = tuple[str, str]


def _versions(site: LoadedSite, env: dict[str, str]) -> str:
    lines = [f"hpcc-study {__version__}", f"Python {platform.python_version()}", platform.platform()]
    with suppress(OSError):
        lines.append(platform.freedesktop_os_release().get("PRETTY_NAME", ""))
    for command in (["sinfo", "-V"], [site.spec.build.mpicc, "--version"], ["mpirun", "--version"]):
        lines.append(
            f"{command[0]}: {output_of(['env', *command], env).partition(chr(10))[0] or 'no answer'}"
        )
    lines.append(f"modules: {env.get('LOADEDMODULES', 'none')}")
    return "\n".join([*lines, "", output_of(["bash", "-c", "ulimit -a"])])


def _failed_launches(results: Results) -> Iterator[Section]:
    checks = LaunchFolders(results, checks=True)
    for name in sorted(checks.names())[:_MOST_LAUNCHES]:
        yield f"output of the check {name}", last_lines(checks[name].raw("").log, _MOST_LINES)
    failed = [x for x in survey(results).current() if x.outcome.status not in ("ok", "pending")]
    for launch in failed[:_MOST_LAUNCHES]:
        log = last_lines(LaunchFolders(results)[launch.run_id].raw("").log, _MOST_LINES)
        yield f"output of {launch.run_id} ({launch.outcome.status}: {launch.outcome.reason})", log


def _jobs(results: Results) -> Iterator[Section]:
    files = JobFiles(results)
    if script := max(files.scripts.glob("*.sh"), key=lambda file: file.stat().st_mtime, default=None):
        yield f"job script {script}", "\n".join(read_raw(script).splitlines()[:_MOST_LINES])
    if job := max(files.job_ids(), key=int, default=""):
        nodes = "\n".join("\t".join(row) for row in files.node_report(job))
        yield f"log of job {job}", f"{files.end_state(job)}{last_lines(files.log(job), _MOST_LINES)}\n{nodes}"
    with suppress(StudyError, OSError):  # A damaged folder is a reason to ask for help.
        yield from _failed_launches(results)


def write_bundle(
    study_name: str, site_name: str | None, findings: Sequence[Finding], folders: Sequence[Results]
) -> None:
    study = load_study(study_name)
    site, env = site_of(study, site_name), {}
    with suppress(StudyError):
        env = site_environment(site)
    sections = [
        ("doctor", "\n".join(map(str, findings))),
        ("versions and limits of this shell", _versions(site, env)),
        *describe_site(site),
        # The comments of users' files are left out, as they can hold anything.
        ("study", study.spec.model_dump_json(exclude_unset=True)),
        ("site", site.spec.model_dump_json(indent=1, exclude_unset=True)),
        *(section for results in folders for section in _jobs(results)),
    ]
    text = "".join(f"===== {title}\n{body.strip(chr(10))}\n\n" for title, body in sections)
    write_text(BUNDLE, Redactor(site.spec, study.runtimes, env)(text))
