"""Bad input exits 2, creates nothing, and names the file, the line, the key and the fix."""

import pytest

from plan.desk import site, study, sweep

# In study(sweep()): 1 runtimes, 2 repetitions, 3 [[sweep]], 4 benchmarks, 5 nodes, 6 ppn, 7 size.
IN_A_SWEEP = [
    ({"benchmarks": ["hlp"]}, 4, "benchmarks", "Did you mean 'hpl'?"),
    ({"benchmarks": []}, 4, "benchmarks", "empty"),
    ({"benchmarks": None}, 3, "benchmarks", "required"),
    ({"nodes": "8-2"}, 5, "nodes", 'Did you mean "2-8"?'),
    ({"nodes": "8-2:2"}, 5, "nodes", 'Did you mean "2-8:2"?'),
    ({"nodes": "2-8:0"}, 5, "nodes", 'Did you mean "2-8"?'),
    ({"nodes": []}, 5, "nodes", "empty"),
    ({"nodes": 0}, 5, "nodes", "nearest valid value is 1"),
    ({"nodes": 46}, 5, "nodes", "nearest valid value is 45"),
    ({"nodes": True}, 5, "nodes", "not a whole number"),
    ({"nodes": "1,2"}, 5, "nodes", "a list"),
    ({"nodes": "Auto"}, 5, "nodes", 'Did you mean "auto"?'),
    ({"ppn": [2, 33]}, 6, "ppn", "nearest valid value is 32"),
    ({"ppn": 2.5}, 6, "ppn", "not a whole number"),
    ({"size": None}, 3, "size", "needs a size"),
    ({"benchmarks": ["launch"]}, 7, "size", "would be ignored"),
    ({"benchmarks": ["alltoall"], "nodes": 40, "ppn": 32, "size": "4MiB"}, 7, "size", "that fits is 838860"),
    ({"benchmarks": ["alltoall"], "size": None, "memory": "5%"}, 7, "memory", "not sized by memory"),
    ({"size": "60,000"}, 7, "size", "not a whole number"),
    ({"size": 60.000}, 7, "size", "not a whole number"),
    ({"size": "60k"}, 7, "size", "matrix order"),
    ({"size": [2000, "4MiB"]}, 7, "size", "matrix order"),
    ({"size": None, "memory": 70}, 7, "memory", '"5%"'),
    ({"size": None, "memory": "170%"}, 7, "memory", "below 100%"),
    ({"size": None, "memory": "0.01%"}, 7, "memory", "Allow more"),
    ({"memory": "70%"}, 8, "memory", "exclude each other"),
    ({"threading": "divided", "threads": 2}, 9, "threads", "exclude each other"),
    ({"threading": ["devided"]}, 8, "threading", "Did you mean 'divided'?"),
    ({"pnn": 2}, 8, "pnn", "Did you mean 'ppn'?"),
    ({"nb": 2**31}, 8, "nb", "too large"),
    ({"seed": 3}, 8, "seed", "top of the file"),
    ({"deck": "absent.dat"}, 8, "deck", "absent.dat"),
    ({"deck": "~no-such-user/HPL.dat"}, 8, "deck", "Cannot read"),
    ({"deck": "x" * 300}, 8, "deck", "Cannot read"),
]

AT_THE_TOP = [
    ({"runtimes": ["native", "aptainer-bind"]}, 1, "runtimes", "Did you mean 'apptainer-bind'?"),
    ({"runtimes": ["native", "native"]}, 1, "runtimes", "two runtimes"),
    ({"runtimes": ["~no-such-user/a.toml"]}, 1, "runtimes", "no runtime file"),
    ({"runtimes": []}, 1, "runtimes", "empty"),
    ({"repetitions": 0}, 2, "repetitions", "nearest valid value is 1"),
    ({"repetitions": "5"}, 2, "repetitions", "without quotes"),
    ({"repetitions": 40, "precision": "2%"}, 2, "repetitions", "at least 40"),
    ({"repetitons": 3}, 3, "repetitons", "Did you mean 'repetitions'?"),
    ({"nodes": 3}, 3, "nodes", "below [[sweep]]"),
    ({"control": "yes"}, 3, "control", "true or false"),
    ({"alpha": 0.95}, 3, "alpha", "Try 0.05"),
    ({"alpha": 0.5}, 3, "alpha", "Try 0.05"),
    ({"baseline": "native"}, 3, "baseline", "the first of 'runtimes'"),
    ({"margin": 5}, 3, "margin", '"5%"'),
    ({"timeout": 60}, 3, "timeout", '"90s"'),
    ({"timeout": "12:00"}, 3, "timeout", '"1-12:00:00"'),
    ({"single_copy": "of"}, 3, "single_copy", "Did you mean 'off'?"),
    ({"max_repetitions": 20}, 3, "max_repetitions", "Add 'precision'"),
    ({"max_repetitions": 8, "precision": "2%"}, 3, "max_repetitions", "at least 10"),
]

IN_A_SITE = [
    ({"memory": 64}, 5, "memory", '"64GiB"'),
    ({"memory": "64.000MB"}, 5, "memory", '"64GiB"'),
    ({"sockets": 0}, 2, "sockets", "nearest valid value is 1"),
    ({"UCX_TLS": "rc"}, 7, "UCX_TLS", "below [env]"),
    ({"acount": "x"}, 7, "acount", "Did you mean 'account'?"),
    ({"launcher": "mpiexec"}, 7, "launcher", "Did you mean 'mpirun'?"),
    ({"mpi_options": "--mca btl tcp"}, 7, "mpi_options", "one word an item"),
    ({"mpi_options": ["--mca pml ucx"]}, 7, "mpi_options", '["--mca", "pml", "ucx"]'),
    ({"env.OMP_NUM_THREADS": "1"}, 7, "env.OMP_NUM_THREADS", "'threads' in the study"),
    ({"cflags": "-O2"}, 7, "cflags", "below [build]"),
    ({"build.cflag": "-O2"}, 7, "build.cflag", "Did you mean 'cflags'?"),
    ({"build.hpcc_source": "absent.tgz"}, 7, "build.hpcc_source", "no file"),
    ({"cache_dir": "$SCRATCH/cache"}, 7, "cache_dir", "not expanded"),
    ({"node_tmp": "/local/${USER}"}, 7, "node_tmp", "not expanded"),
    ({"sbatch": ["--time=5"]}, 7, "sbatch", "max_time"),
    ({"sbatch": ["--comment=x --ntasks=5"]}, 7, "sbatch", "--ntasks"),
    ({"max_time": "30s"}, 7, "max_time", '"1m"'),
]


@pytest.mark.parametrize(("keys", "line", "key", "fix"), IN_A_SWEEP)
def test_in_a_sweep(desk, keys, line, key, fix):
    message = desk.refusal(study(sweep(**keys)))
    assert f"study.toml, line {line}: key 'sweep.{key}'" in message
    assert fix in message


@pytest.mark.parametrize(("keys", "line", "key", "fix"), AT_THE_TOP)
def test_at_the_top(desk, keys, line, key, fix):
    message = desk.refusal(study(**keys))
    assert f"study.toml, line {line}: key '{key}'" in message
    assert fix in message


@pytest.mark.parametrize(("keys", "line", "key", "fix"), IN_A_SITE)
def test_in_a_site(desk, keys, line, key, fix):
    message = desk.refusal(None, site(**keys))
    assert f"site.toml, line {line}: key '{key}'" in message
    assert fix in message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (study() + "threads = 2-8\n", ["line 8", "threads = 2-8", '"2-8"']),
        (study() + "size = 3000\n", ["line 8", "each key once"]),
        (study() + "threading = \u201cdivided\u201d\n", ["line 8", "word processor"]),
        ("# \u201cfine\u201d\n" + study() + "nb = [1,\n", ["line 9", "lists in [ ]"]),
        (study().replace("[[sweep]]", "[sweep]"), ["line 3", "[[sweep]]"]),
        (study().replace("[[sweep]]", "[[sweeps]]"), ["line 3", "Did you mean 'sweep'?"]),
        (study().encode() + b"# \x81\xd8\xd8\n", ["not text", "UTF-8"]),
        ("", ["'runtimes'", "'sweep'", "required"]),
        ("a = " + "[" * 5000, ["not valid TOML"]),
        (b"\0\1\2", ["line 1", "not valid TOML"]),
        ("control = True\n" + study(), ["line 1", "lower case"]),
    ],
    ids=range(11),
)
def test_a_broken_file(desk, text, expected):
    message = desk.refusal(text)
    assert [part for part in ["study.toml", *expected] if part not in message] == []


def test_the_line_is_that_of_the_right_sweep_and_not_of_a_look_alike(desk):
    text = 'description = """\n[[sweep]]\nppn = 99 \\""" ["""\n# ppn = [\n' + study(
        sweep(), sweep(ppn=99), sweep()
    )
    assert text.splitlines()[14] == "ppn = 99"
    assert "line 15: key 'sweep.ppn'" in desk.refusal(text)


@pytest.mark.parametrize("header", ["env", "build", "build.images"])
def test_a_key_added_below_a_table_is_not_swallowed(desk, header):
    message = desk.refusal(None, site() + f'[{header}]\naccount = "physics"\n')
    assert f"line 8: key '{header}.account'" in message
    assert "top of the file" in message


def test_an_inline_table_may_use_any_name(desk):
    desk.summary(None, site() + 'env = { account = "physics" }\n')
    assert "export account=physics" in desk.scripts()[0].read_text()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["dsa5"], "Did you mean 'das5'?"),
        (["das5", "--site", "das6"], "Did you mean 'das5'?"),
        (["absent.toml"], "no study file absent.toml"),
        (["x" * 300 + ".toml"], "no study file"),
        (["./"], "Is a directory"),
    ],
)
def test_an_unknown_study_or_site(desk, arguments, expected):
    done = desk.run("plan", *arguments)
    assert (done.status, list(desk.folder.iterdir())) == (2, [])
    assert expected in done.err


def test_a_shipped_name_that_hides_a_file_of_ones_own_is_pointed_out(desk):
    desk.write("standard.toml", study())
    assert "write standard.toml" in desk.run("plan", "standard", "--site", "das5").err
