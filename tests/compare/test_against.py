"""`compare --against`, its gate, and `history`, on made-up studies."""

import json
import re
from xml.etree import ElementTree

import pytest

from as_user import hpcc_study, table
from compare.fake_study import run
from hpcc_study.collect.setups import Setup, setup_changes
from hpcc_study.errors import InputError
from hpcc_study.store.folder import Results
from report.synthetic import HOSTILE, Synthetic, sweep


def study(folder, day, machine=1, box=1.2, kernel="6.1", version="1.4", ppn=(1, 2), form=3, **keys):
    runtimes = {"native": machine, "control": machine, "box": machine * box}
    manifest = {
        "format_version": form,
        "nodes": [{"name": "n1", "kernel": kernel}],
        "runtimes": [{"name": name, "version": version * (name == "box")} for name in runtimes],
    }
    cells = sweep(("hpl", "fft"), (1,), ppn)
    return Synthetic(cells, runtimes, noise=0.01, day=day, manifest=manifest, **keys).write(folder)


@pytest.fixture
def old(tmp_path):
    return study(tmp_path / "old", 0)


def headlines(folder):
    rows = table(folder / "changes.csv")
    return {(row["runtime"], row["benchmark"]): row for row in rows if row["headline"] == "true"}


@pytest.mark.slow
def test_a_slow_day_changes_only_the_baseline_and_an_unshared_cell_is_listed(tmp_path, old):
    before = {file: file.read_bytes() for file in old.iterdir()}
    new = study(tmp_path / "new", 1, machine=1.3, ppn=(1,))
    done = run(new, "--against", old, "--fail-on", "inconclusive", "--metrics", "Headline", "--swing", "0.5%")
    assert done.exit_code == 0
    rows = headlines(new)
    assert rows["box", "hpl"]["verdict"] == "equivalent" and abs(float(rows["box", "hpl"]["change_pct"])) < 2
    assert float(rows["native", "hpl"]["change_pct"]) == pytest.approx(30, abs=8)
    assert (rows["native", "hpl"]["paired"], rows["native", "hpl"]["counts"]) == ("false", "false")
    assert "unpaired across allocations" in done.output
    assert "hpl 1x2x1 2000 (control, box): only the old study has a result" in done.output
    assert ElementTree.parse(new / "junit.xml").getroot().attrib | {"errors": ""} == {
        "tests": "2",
        "failures": "0",
        "errors": "",
    }
    assert before == {file: file.read_bytes() for file in old.iterdir()}


@pytest.mark.slow
def test_a_change_fails_the_gate_with_what_differs_and_reaches_the_report(tmp_path, old):
    new = study(tmp_path / "new", 1, kernel="6.12", version=HOSTILE, slowdown={("box", "fft"): 1.5})
    options = ["--fail-on", "slower", "--junit", tmp_path / "gate.xml", "--json"]
    done = run(new, "--against", old, *options)
    document = json.loads(done.stdout)
    assert done.exit_code == 1
    assert all("the overhead of box has grown on fft" in reason for reason in document["gate"]["reasons"])
    row = headlines(new)["box", "fft"]
    assert float(row["ci_low_pct"]) < 25 < float(row["ci_high_pct"])
    assert row["differences"].startswith("version: 1.4 -> <script>")
    assert row["differences"].endswith("kernel: 6.1 -> 6.12")
    assert {"runtime": "", "benchmark": "", "text": "kernel: 6.1 -> 6.12"} in document["differences"]
    failures = ElementTree.parse(tmp_path / "gate.xml").findall(".//failure")
    assert [each.get("message") for each in failures] == document["gate"]["reasons"]

    hpcc_study("report", new)
    page = (new / "report/report.html").read_text()
    assert (
        "Its overhead has grown on FFT" in page
        and "kernel: 6.1 -&gt; 6.12" in page
        and "<script>" not in page
    )
    assert (new / "figures/changes.png").exists()


@pytest.mark.slow
def test_a_runtime_that_now_crashes_fails(tmp_path, old):
    new = study(tmp_path / "new", 1)
    file = new / "measurements.csv"
    file.write_text("".join(line for line in file.read_text().splitlines(True) if ",box,fft," not in line))
    done = run(new, "--against", old, "--fail-on", "slower")
    assert done.exit_code == 1 and "nothing could be compared for box on fft" in done.output


@pytest.mark.slow
def test_a_runtime_that_the_old_study_cannot_judge_fails(tmp_path, old):
    file = old / "measurements.csv"
    file.write_text("".join(line for line in file.read_text().splitlines(True) if ",box,fft," not in line))
    new = study(tmp_path / "new", 1, slowdown={("box", "fft"): 3.1})
    done = run(new, "--against", old, "--fail-on", "inconclusive")
    said = " ".join(done.stderr.split())
    assert done.exit_code == 1
    assert "for box on fft, 1x2x1 2000: only the new study has a result that can be tested" in said
    assert "Give the swing that 'history' measures" in said


@pytest.mark.slow
def test_a_baseline_that_got_faster_is_named_as_that(tmp_path, old):
    new = study(tmp_path / "new", 0, slowdown={(name, "fft"): 0.7 for name in ("native", "control")})
    done = run(new, "--against", old, "--fail-on", "slower", "--metrics", "headline")
    said = " ".join(done.stderr.split())
    assert done.exit_code == 1 and "slower" not in said
    assert re.search(r"its own time changed by 0.0%, and that of native by -30.0%", said)


@pytest.mark.slow
def test_a_change_of_our_method_is_named_and_is_no_change_of_the_runtime(tmp_path):
    old = study(tmp_path / "old", 0, form=2)
    new = study(tmp_path / "new", 1, box=1.5, kernel="6.12")
    done = run(new, "--against", old, "--fail-on", "slower")
    said = " ".join(done.output.split())
    assert done.exit_code == 1 and "a change of box could not be tested on hpl" in said
    assert "What changed is hpcc-study's own method (the order of launches, " in said
    assert "box has grown" not in said and "kernel: 6.1 -> 6.12" in said
    assert {row["verdict"] for row in headlines(new).values()} == {"inconclusive"}

    later = study(tmp_path / "later", 2, box=2)
    said = " ".join(hpcc_study("history", "old", "new", "later", cwd=tmp_path).split())
    assert "Another method from new on" in said and "share no cell" not in said
    assert {row["folder"] for row in table(tmp_path / "history/history_changes.csv")} == {later.name}


def test_a_change_of_method_lists_what_applies_and_marks_what_it_may_explain(tmp_path):
    def setup(form, single_copy, **box):
        manifest = {
            "format_version": form,
            "analysis": {"baseline": "native"},
            "single_copy": {"native": single_copy},
            "runtimes": [{"name": "native"}, {"name": "box-hybrid", **box}],
        }
        (tmp_path / "manifest.json").write_text(json.dumps(manifest))
        return Setup.read(Results(tmp_path))

    first, second = (setup(form, False, image_sha256="a", version="1") for form in (1, 2))
    assert list(setup_changes([first, second])) == []
    method, *others = setup_changes([second, setup(3, True, image_sha256="b", version="2")])
    assert method.is_method and "rounds" not in method.text
    assert all(part in method.text for part in ("single-copy transfers", "own ENV", "fabric", "recorder"))
    assert [change.text for change in others] == [
        "version: 1 -> 2",
        "image: a -> b (which the method may explain)",
        "single-copy transfers: false -> true (which the method may explain)",
    ]


@pytest.mark.slow
def test_without_an_earlier_study_metrics_choose_what_the_gate_counts(tmp_path):
    folder = study(tmp_path, 0, box=1)
    rows = [line.split(",") for line in (folder / "measurements.csv").read_text().splitlines()]
    for row in (row for row in rows if row[2] == "box" and row[9] == "launch_s"):
        row[10] = str(2 * float(row[10]))
    (folder / "measurements.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    assert run(folder, "--fail-on", "slower").exit_code == 1
    assert run(folder, "--fail-on", "slower", "--metrics", "headline, elapsed_s").exit_code == 0
    assert not (folder / "junit.xml").exists()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--against", "absent"], "there is no folder absent"),
        (["--against", "new"], "itself"),
        (["--against", "old", "--metrics", "HPL_flops"], "Did you mean 'HPL_Tflops'"),
        (["--against", "old", "--swing", "2"], "percent sign"),
        (["--against", "."], "has no measurements.csv"),
        (["--against", "old", "--baseline", "other"], "no measurements of the baseline 'other'"),
        (["--against", "old", "--swing", "0.9"], "percent sign"),
        (["--swing", "2%"], "--against"),
        (["--junit", "gate.xml"], "--fail-on"),
    ],
)
def test_a_bad_option_is_named(tmp_path, old, monkeypatch, options, said):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=said):
        run(study(tmp_path / "new", 1), *options)


def with_processes(folder, rows):
    described = [f"{name},hpl,benchmark,described,yes" for name in ("native", "box")]
    (folder / "processes.csv").write_text("\n".join(["runtime,benchmark,kind,name,value", *described, *rows]))
    return Setup.read(Results(folder))


def test_libraries_and_variables_are_compared_but_not_those_that_vary(tmp_path, old):
    hidden = [f"box,,variable,V{n},hmac:{{0}}{n}" for n in range(3)]
    rows = [*hidden, "box,hpl,library,libblas.so,sha256:{0}", "box,,variable,OMP_NUM_THREADS,{1}"]
    before = with_processes(old, [row.format("aa", "?") for row in rows])
    rows.append("native,,variable,MALLOC_TOP_PAD_,0")
    after = with_processes(study(tmp_path / "new", 1), [row.format("bb", "2") for row in rows])
    assert [(change.runtime, change.text) for change in setup_changes([before, after])] == [
        ("box", "library libblas.so changed"),
        ("native", "variable MALLOC_TOP_PAD_: unset -> 0"),
    ]


@pytest.mark.slow
def test_history_marks_the_night_of_an_upgrade(tmp_path):
    for day in range(8):
        upgraded = {"box": 1.4, "version": "1.5"} if day >= 5 else {}
        study(
            tmp_path / f"n{(3 * day) % 8}", day, machine=1 + day % 3 / 10, kernel=f"6.{day // 2}", **upgraded
        )
    (tmp_path / "latest").symlink_to("n5")
    (tmp_path / "crashed").mkdir()
    said = hpcc_study("history", *sorted(path.name for path in tmp_path.iterdir()), cwd=tmp_path)
    assert "crashed has no measurements.csv" in said and "1. box in n7 (2023-11-19)" in said
    changes = table(tmp_path / "history/history_changes.csv")
    assert {(row["folder"], row["runtime"], row["differences"]) for row in changes} == {
        ("n7", "box", "version: 1.4 -> 1.5")
    }
    assert {"HPL_Tflops", "MPIFFT_Gflops"} <= {row["metric"] for row in changes}
    assert all(float(row["change_pct"]) == pytest.approx(16.7, abs=2) for row in changes)
    assert len({row["folder"] for row in table(tmp_path / "history/history.csv")}) == 8
    assert (tmp_path / "history/history.html").read_text().count("<figure") == 2
