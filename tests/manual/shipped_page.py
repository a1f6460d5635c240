"""The page of shipped definitions, from their keys and their opening comments."""

import itertools
import tomllib

from hpcc_study.config.mpi import known_mpis
from hpcc_study.resources import DEFINITIONS, HPCC_CONFIGS, definition_rows
from hpcc_study.workloads.catalog import load_benchmark
from hpcc_study.workloads.formats.catalog import format_in
from hpcc_study.workloads.formats.hpcc import HpccFormat
from hpcc_study.workloads.hpcc.suite import hpcc_benchmarks
from manual.markdown import from_source, generated_page, names, table

_STUDIES = """\
They are in `hpcc_configs/studies/`; copy one to change it. Their budgets, but for `standard`'s, suit the embedded
cluster. Where launches start more slowly, give more with `--budget`. If `results/NAME` holds an earlier release's study,
it is renamed to `results/NAME-earlier-1`. A folder that you name with `--out` goes on with its own copy."""

_RUNTIMES = "A container runtime starts a container for each rank, under either launcher, unless its entry says otherwise."

_BENCHMARKS = """\
The headline metric is in bold. A site's own program is looked for on `PATH`, after the site's `modules`. For another
path, extend the file."""


def _files(folder, suffix="toml"):
    return sorted(folder.glob(f"*.{suffix}"), key=lambda file: file.stem)


def _comment(file):
    """Return the lines of a file's opening comment as sentences, without those that are meant for a tool."""
    lines = itertools.takewhile(lambda line: line.startswith("#"), file.read_text().splitlines())
    words = [line.lstrip("# ") for line in lines]
    text = " ".join(line for line in words if not line.startswith(("shellcheck", "Tools:", "Packages:")))
    return text if not text or text.endswith(".") else f"{text}."


def _about(file, first=""):
    return from_source(f"{first.removesuffix('.')}. {_comment(file)}" if first else _comment(file))


def _studies():
    for file in _files(HPCC_CONFIGS / "studies"):
        keys = tomllib.loads(file.read_text())
        yield f"`{file.stem}`", keys.get("budget", "none"), _about(file, keys["description"])


def _runtimes():
    for file in _files(DEFINITIONS / "runtimes"):
        keys = tomllib.loads(file.read_text())
        launcher = f" It needs the launcher `{keys['launcher']}`." if "launcher" in keys else ""
        yield f"`{file.stem}`", _about(file, keys["description"]) + launcher


def _metrics(benchmark):
    others = [each.metric for each in benchmark.metrics if each.metric != benchmark.headline]
    if benchmark.headline_in_turns:
        others.remove(benchmark.headline_in_turns)
    in_rounds = f", in rounds **`{benchmark.headline_in_turns}`**" if benchmark.headline_in_turns else ""
    return f"**`{benchmark.headline}`**{in_rounds}" + (f"; {names(others)}" if others else "")


def _benchmarks():
    for name, benchmark in hpcc_benchmarks().items():
        about = from_source(type(benchmark).__doc__)
        yield f"`{name}`", benchmark.label, "`hpcc`", about, _metrics(benchmark)
    for file in _files(DEFINITIONS / "benchmarks"):
        benchmark = load_benchmark(str(file))
        program = benchmark.program.rpartition("/")[2]
        about = _about(file)
        if benchmark.otherwise:
            about += f" Without that program, `{benchmark.otherwise}` runs."
        if parameters := benchmark.spec.parameters:
            about += f" Parameters: {names(parameters)}."
        yield (
            f"`{file.stem}`",
            benchmark.label,
            f"`{program}`" if program else "",
            about.strip(),
            _metrics(benchmark),
        )


def _formats():
    yield "`hpcc`", HpccFormat.description, from_source(HpccFormat.__doc__), "those of its benchmarks"
    for file in _files(DEFINITIONS / "formats"):
        spec = format_in(file).spec
        metrics = dict.fromkeys(entry.name for entry in spec.metric)
        benchmark = "" if "{" in spec.benchmark else f" Its benchmark is `{spec.benchmark}`."
        yield f"`{file.stem}`", spec.description, (_about(file) + benchmark).strip(), names(metrics)


def _mpi_libraries():
    for mpi in sorted(known_mpis(), key=lambda each: each.name):
        spec = mpi.spec
        launchers = ["mpirun"] * bool(spec.mpirun) + [f"srun --mpi={spec.pmi}" if spec.pmi else "srun"]
        hybrid = "yes" if spec.image_packages else "no"
        yield (
            f"`{mpi.name}`",
            names(launchers),
            hybrid,
            spec.tried or "**never**",
            _about(mpi.path, mpi.label),
        )


def _scripts(folder):
    return [(f"`{file.stem}`", _about(file)) for file in _files(DEFINITIONS / folder, "sh")]


def page():
    metrics = [
        (f"`{r['metric']}`", r["label"], r["unit"], r["better"]) for r in definition_rows("metrics.csv")
    ]
    return generated_page(
        "the keys and opening comments of the shipped definitions",
        "What is shipped",
        *("## Studies", _STUDIES, table(("study", "budget", "what it measures"), _studies())),
        *("## Runtimes", _RUNTIMES, table(("runtime", "what it is"), _runtimes())),
        *(
            "## Benchmarks",
            _BENCHMARKS,
            table(("benchmark", "label", "program", "what it does", "metrics"), _benchmarks()),
        ),
        *("## Formats", table(("format", "what it reads", "notes", "metrics"), _formats())),
        *(
            "## MPI libraries",
            table(("file", "launchers", "hybrid image", "run with", "notes"), _mpi_libraries()),
        ),
        *("## Networks", table(("network", "what it is"), _scripts("networks"))),
        *("## Fixtures", table(("fixture", "what it gives"), _scripts("fixtures"))),
        *("## Metrics", table(("metric", "label", "unit", "better"), metrics)),
    )
