"""A command that a message advises works as it is printed."""

import ast
import re
import shlex

import pytest
import typer

from hpcc_study import invocation
from hpcc_study.cli.main import app
from hpcc_study.resources import ROOT
from plan.desk import Desk, site, study, sweep

TOOL = typer.main.get_command(app)
VALUE = "\0"  # what a message fills in
# The options of Slurm and other tools that messages speak of.
OTHERS = {"--exclude", "--container"}


def commands(group=TOOL, path=()):
    for name, command in getattr(group, "commands", {}).items():
        yield (*path, name), command
        yield from commands(command, (*path, name))


COMMANDS = dict(commands())
NAMES = "|".join(TOOL.commands)


def options(command):
    return {name for each in command.params for name in (*each.opts, *each.secondary_opts) if name[0] == "-"}


def split(words):
    path = max((path for path in COMMANDS if tuple(words[: len(path)]) == path), key=len)
    return COMMANDS[path], words[len(path) :]


def why_unusable(words):
    command, rest = split(words)
    try:
        given, extra, _ = command.make_parser(typer.Context(command)).parse_args(list(rest))
    except Exception as error:
        return str(error)
    # Without its study, a command would act on the default one.
    needed = [each.name for each in command.params if each.required or each.name == "study"]
    lacking = [name for name in needed if not isinstance(given.get(name), str | tuple) or not given[name]]
    return f"it lacks {lacking}" if lacking else f"{extra} is too much" if extra else ""


def text_of(node):
    if isinstance(node, ast.JoinedStr):
        return "".join(map(text_of, node.values))
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else VALUE


@pytest.fixture(scope="module")
def nodes():
    return [
        (f"{file.relative_to(ROOT)}:{node.lineno}", node)
        for file in (ROOT / "runners/hpcc_study").rglob("*.py")
        for statement in ast.parse(file.read_text()).body
        for node in parts(statement)
    ]


def parts(node):
    """Yield the calls and the whole strings, but no docstring."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.Call | ast.JoinedStr | ast.Constant):
        yield node
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, ast.JoinedStr) and isinstance(child, ast.Constant)):
            yield from parts(child)


@pytest.fixture(scope="module")
def messages(nodes):
    return [(place, text) for place, node in nodes if " " in (text := text_of(node))]


def other_texts():
    for folder in ("definitions", "slurm_scripts", "hpcc_configs", "report", "stats/R", "figures/R"):
        for file in (ROOT / folder).rglob("*"):
            if file.suffix in (".toml", ".sh", ".j2", ".R", ".Rmd", ".csv"):
                yield str(file.relative_to(ROOT)), file.read_text()


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("cancel", "lacks"),
        ("build --site x", "lacks"),
        ("status a b", "too much"),
        ("plan a --no-check", "--no-check"),
    ],
)
def test_the_guard_sees_a_command_that_would_fail(line, problem):
    assert problem in why_unusable(line.split())


def test_each_command_that_is_written_out_is_whole(messages):
    """One that is known only by the time that it is printed comes from invocation.py, which quotes its words."""
    written = [
        (place, line)
        for place, text in (*messages, *other_texts())
        for line in re.findall(rf"hpcc-study ((?:{NAMES})\b[^'`\n]*)", text)
    ]
    assert len(written) > 15
    assert [(place, line) for place, line in written if VALUE in line] == []
    assert [(place, why) for place, line in written if (why := why_unusable(shlex.split(line)))] == []


def test_each_command_that_is_put_together_is_whole(nodes):
    problems = {}
    for place, node in nodes:
        function = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
        if re.fullmatch(r"invocation\.(command|at_site|on_study)|.*\.study_command", function):
            name, *rest = (text_of(word) for word in node.args if not isinstance(word, ast.Starred))
            rest += ["STUDY"] if function.endswith(("on_study", "study_command")) else []
            rest += ["--site", "FILE"] if function.endswith(("on_study", "at_site")) else []
            rest += ["--out", "DIR"] if function.endswith(("on_study", "study_command")) else []
            problems[place] = name != VALUE and why_unusable([name, *rest])
    assert len(problems) > 20
    assert {place: why for place, why in problems.items() if why} == {}


def test_each_option_that_a_message_names_is_there(messages):
    known = OTHERS.union(*map(options, COMMANDS.values()))
    unknown = []
    for place, text in messages:
        for name, flags in re.findall(rf"'((?:{NAMES})(?: [a-z]+)?) (--[^']*)'", text):
            unknown += [(place, flag) for flag in {*flags.split()} - options(split(name.split())[0])]
        advised = re.findall(
            r"(?i)\b(?:add|give|use|with|another|out|longer) (--[a-z][a-z-]*)(?![=\w-])", text
        )
        unknown += [(place, flag) for flag in advised if flag not in known]
    assert unknown == []


def test_run_takes_what_the_messages_of_a_sweep_advise():
    assert options(COMMANDS["sweep",]) - options(COMMANDS["run",]) == {"--detach"}


def test_advice_keeps_the_study_site_and_folder_of_its_command(tmp_path, monkeypatch):
    monkeypatch.setattr("hpcc_study.commands.cost._MOST_LINES", 0)
    desk = Desk(tmp_path)
    desk.write("a site.toml", site())
    desk.write("a b/study.toml", study(sweep(benchmarks=["fft"], ppn=6, threads=1)))
    done = desk.run("plan", "a b/study.toml", "--site", "a site.toml", "--out", "$out")
    (line,) = re.findall(r"See: (.*)", done.out + done.err)
    assert line == invocation.on_study("plan", "--json")
    again = desk.run(*shlex.split(line)[1:])
    assert again.status == 0 and '"results": "' in again.out and "$out" in again.out
    assert "FFT runs on 4 of 6 ranks" in again.out
