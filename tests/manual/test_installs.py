"""Each way to install without a checkout runs the main job."""

import shutil
import subprocess
import sys

import pytest

from as_user import hpcc_study, table
from hpcc_study.resources import ROOT


def wheel(source, pip):
    subprocess.run([pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", source / "dist", source], check=True)
    (built,) = (source / "dist").glob("*.whl")
    return built


def git_url(source, _):
    git = ["git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for words in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message=Release"]):
        subprocess.run([*git, *words], check=True)
    return f"git+{source.as_uri()}"


@pytest.mark.long
@pytest.mark.alone
@pytest.mark.parametrize("form", [wheel, git_url])
def test_an_install_sweeps_quick_outside_the_checkout(tmp_path, form):
    local = [".git", ".venv", "results"]
    source = shutil.copytree(
        ROOT, tmp_path / "source", symlinks=True, ignore=lambda at, _: local if at == str(ROOT) else []
    )
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    pip = tmp_path / "venv/bin/pip"
    subprocess.run([pip, "install", "--quiet", form(source, pip)], check=True)
    shutil.rmtree(source)

    hpcc_study("sweep", "quick", cwd=tmp_path, command=[tmp_path / "venv/bin/hpcc-study"])

    results = tmp_path / "results/quick"
    judged = {
        (row["runtime"], row["benchmark"]) for row in table(results / "summary.csv") if row["overhead_pct"]
    }
    assert len(judged) == 18
    assert "apptainer-hybrid" in (results / "report/report.html").read_text()
    assert (results / "report/brief.pdf").read_bytes().startswith(b"%PDF")
