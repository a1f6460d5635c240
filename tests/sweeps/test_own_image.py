"""A user's image runs as its owner made it, in each form and under each runtime."""

import pytest

from as_user import LOCAL, hpcc_study, one_embedded_node, table
from hpcc_study.provision import conda
from own_images import Forms, Registry, add_libraries, script, small_root

pytestmark = pytest.mark.slow

ALL = ["apptainer-hybrid", "singularity-hybrid", "docker-hybrid", "podman", "charliecloud"]
TOTAL = '[metrics.total]\npattern = "^total {number}"\nunit = "1"\nbetter = "higher"'
# The answer is the same however often it is worked out.
SUM = """BEGIN {
  for (again = 0; again == 0 || again < ENVIRON["REPEAT"]; again++) { sum = 0; for (i = 0; i < 5e5; i++) sum += i % 7 }
  print "sum", sum
}"""


@pytest.fixture
def registry(tmp_path_factory):
    with Registry(tmp_path_factory.mktemp("registry")).serving() as serving:
        yield serving


@pytest.fixture
def forms(tmp_path, registry):
    """The host has a program of the same name as the image's, and one that the image lacks."""
    script(small_root(tmp_path / "root") / "opt/env/bin/solve", 'echo "total 1${DIGIT:-0}"')
    for name in ("solve", "only-here"):
        script(tmp_path / "host" / name, 'echo "total 2${DIGIT:-0}"')
    registry.env["PATH"] = f"{tmp_path}/host:{registry.env['PATH']}"
    return Forms(tmp_path, "DIGIT=7", "/opt/env/bin", registry)


def sweep(forms, runtimes, benchmark, expect=0):
    for name, image in runtimes.items():
        (forms.folder / f"my-{name}.toml").write_text(f'extend = "{name}"\nimage = "{image}"\nmpi = "image"')
    (forms.folder / "solve.toml").write_text(f"mpi = false\npassed = '^total'\n{benchmark}\n{TOTAL}")
    names = ["native", *(f"my-{name}.toml" for name in runtimes)]
    study = f'runtimes = {names}\nrepetitions = 1\n[[sweep]]\nbenchmarks = ["solve.toml"]\nppn = 1'
    (forms.folder / "study.toml").write_text(study)
    site = one_embedded_node(forms.folder) if "docker-hybrid" in runtimes else LOCAL
    options = "--out", "out", "--no-report", *site
    return hpcc_study(
        "sweep", "study.toml", *options, cwd=forms.folder, env=forms.registry.env, expect=expect
    )


def totals(folder):
    rows = table(folder / "out/measurements.csv")
    return {row["runtime"]: float(row["value"]) for row in rows if row["metric"] == "total"}


@pytest.mark.parametrize(
    ("form", "names"),
    [
        ("docker", ["apptainer-hybrid", "charliecloud"]),
        *(
            pytest.param(form, ALL, marks=pytest.mark.long)
            for form in ("docker", "sif", "dockerfile", "sqsh")
        ),
    ],
)
def test_each_runtime_runs_the_images_program_with_its_variables(forms, form, names):
    sweep(forms, dict.fromkeys(names, getattr(forms, form)), 'program = "solve"')
    assert totals(forms.folder) == {"native": 20} | {f"my-{name}": 17 for name in names}
    if form == "docker":
        assert forms.registry.was_quiet_during(forms.folder / "out")


@pytest.mark.parametrize("program", ["only-here", pytest.param("{host}/only-here", marks=pytest.mark.long)])
def test_the_hosts_program_stands_in_only_when_asked(forms, program):
    """Apptainer shows the host's /tmp inside the image, and with it the file at that absolute path."""
    program = program.format(host=forms.folder / "host")
    runtimes = {"apptainer-hybrid": forms.sif}
    said = sweep(forms, runtimes, f'program = "{program}"', expect=2)
    assert f"the image has no program {program}" in said and "from_host" in said
    assert not list(forms.folder.glob("out/runs/*"))

    sweep(forms, runtimes, f'program = "{program}"\nfrom_host = ["{program}"]')
    assert totals(forms.folder) == {"native": 20, "my-apptainer-hybrid": 27}


@pytest.mark.long
def test_one_conda_environment_gives_one_verdict_in_each_form(tmp_path, registry):
    """Only the image's variable slows the program, and only its entrypoint or runscript finds it."""
    root = small_root(tmp_path / "root")
    conda.install(["gawk"], prefix := root / "opt/conda/envs/md")
    add_libraries(root, prefix / "bin/gawk")
    forms = Forms(tmp_path, "REPEAT=5", "/opt/conda/envs/md/bin", registry)
    images = [forms.sif, forms.definition, forms.dockerfile, forms.docker, forms.oras, forms.oci_archive]
    images += [forms.saved, forms.sqsh, forms.sandbox]
    (tmp_path / "sum.awk").write_text(SUM)
    env = registry.env | {"PATH": f"{registry.env['PATH']}:{prefix}/bin"}
    options = [f"--image={image}" for image in images]
    hpcc_study("run", "gawk -f sum.awk", *options, "--repetitions=6", "--out=out", cwd=tmp_path, env=env)

    rows = table(tmp_path / "out/summary.csv")
    verdicts = [
        row["verdict"] for row in rows if row["runtime"].startswith("in-") and row["metric"] == "elapsed_s"
    ]
    assert verdicts == ["slower"] * len(images)
    assert {row["status"] for row in table(tmp_path / "out/runs.csv")} == {"ok"}
    assert registry.was_quiet_during(tmp_path / "out")
