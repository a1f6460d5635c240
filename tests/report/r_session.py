"""Run R as the suite does, for the tests of the R packages and the report."""

import subprocess

from hpcc_study.provision.tools import rscript
from hpcc_study.resources import ROOT


def run(*arguments, program="Rscript", cwd=ROOT, **variables):
    path, environment = rscript()
    return subprocess.run(
        [path.with_name(program), *arguments],
        cwd=cwd,
        env=environment | {"LC_ALL": "C.UTF-8"} | variables,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )


def output(*arguments, **options):
    done = run(*arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_testthat_passes(folder):
    code = f'testthat::test_dir("{folder}", reporter = "check", stop_on_warning = TRUE)'
    assert "FAIL 0 | WARN 0 | SKIP 0" in output("-e", code)


def assert_package_is_clean(folder, scratch):
    """R CMD check, which also runs the package's testthat tests, reports no error, warning or note."""
    library = output("-e", 'cat(source("stats/load.R", chdir = TRUE)$value, .libPaths(), sep = ":")')
    # Without a repository, the check does not go to CRAN to look for circular dependencies.
    (scratch / "src/contrib").mkdir(parents=True)
    (scratch / "src/contrib/PACKAGES").touch()
    (scratch / "Rprofile").write_text(f'options(repos = c(CRAN = "{scratch.as_uri()}"))\n')
    options = {"program": "R", "cwd": scratch, "R_LIBS": library, "R_PROFILE_USER": str(scratch / "Rprofile")}
    output("CMD", "build", ROOT / folder, **options)
    # Most of the code runs only a few times here, so compiling it would take longer than it saves.
    flags = ["--no-manual", "--install-args=--no-byte-compile"]
    log = output("CMD", "check", *flags, *scratch.glob("*.tar.gz"), R_ENABLE_JIT="0", **options)
    assert "Status: OK" in log, log
    assert "FAIL 0 | WARN 0 | SKIP 0" in next(scratch.glob("*.Rcheck/tests/testthat.Rout")).read_text()


def untested_topics(folder):
    topics = {file.name for file in (ROOT / folder / "R").glob("*.R")} - {"globals.R"}
    assert topics
    return {topic for topic in topics if not (ROOT / folder / f"tests/testthat/test-{topic}").exists()}
