"""What counts as a secret, and how a definition file gets its marks."""

import subprocess
import sys
import tomllib

import pytest
import tomli_w
from detect_secrets.plugins.keyword import DENYLIST
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcc_study.config.source import Source
from hpcc_study.errors import InputError
from hpcc_study.resources import DEFINITIONS, HPCC_CONFIGS, SLURM_SCRIPTS
from hpcc_study.secrets.marks import Marker, filled
from hpcc_study.secrets.rule import STEMS, is_secret, without_secrets
from hpcc_study.secrets.toml_text import with_marks
from made_up_secrets import FORMS, LOOK_ALIKES, made_up


@pytest.mark.parametrize("form", FORMS)
def test_a_secret_leaves_a_command_and_a_log_and_comes_back_as_typed(form):
    words = [word.replace("VALUE", made_up(form)) for word in FORMS[form]]
    marked = Marker("test", form).words(words)
    assert "Zq7" not in "".join(marked) and [filled(word) for word in marked] == words
    assert Marker("test", form).words(marked) == marked
    assert "Zq7" not in without_secrets(f"+ app {' '.join(words)}\n")


@pytest.mark.parametrize("words", LOOK_ALIKES, ids=lambda words: " ".join(words)[:30])
def test_a_look_alike_stays_as_typed(words):
    assert Marker("test", "").words(words) == words
    assert without_secrets(" ".join(words)) == " ".join(words)


def test_a_setting_beside_a_secret_stays_in_the_launchs_identity():
    (word,) = Marker("beside", "").words(["--options=password=hunter22,threads=4"])
    assert word == "--options=password=%secret:SECRET_BESIDE_PASSWORD%,threads=4"


def test_every_name_of_the_library_is_known_to_the_job():
    for name in (pattern.replace("?", "") for pattern in DENYLIST):
        assert any(stem in name for stem in STEMS) and is_secret(name.upper(), "swordfish")


def test_shipped_files_have_no_marks_and_do_not_load_the_library():
    files = [file for folder in (DEFINITIONS, HPCC_CONFIGS, SLURM_SCRIPTS) for file in folder.rglob("*.toml")]
    assert [file for file in files if Source.definition(file) != Source.read(file)] == []
    code = (
        "import sys, hpcc_study.cli.main; from hpcc_study.study.loading import study_at_site; "
        "study_at_site('quick', None); sys.exit('detect_secrets' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_file_keeps_its_lines_and_loses_only_its_secrets():
    text = '''program = "postgres"  # the old password=Zq7before1
arguments = ["--token",
  '{mine}', "--password", "Zq7 a {{b}} 'c'"]
passed = ["token: accepted"]
parameters = { mine = "Zq7parameter" }
inputs."a b.conf" = """
size = {size}
secret = Zq7input
"""
env.DB_PASSWORD = 73310942
env.OTHER_PASSWORD = "postgres"
last = 1
'''
    marked = with_marks(text, Marker("lines", ""))
    assert "Zq7" not in marked and "73310942" not in marked and marked.count("\n") == text.count("\n")
    table = tomllib.loads(marked)
    assert (table["program"], table["passed"]) == ("postgres", ["token: accepted"])
    assert [filled(word) for word in table["arguments"]] == [
        "--token",
        "{mine}",
        "--password",
        "Zq7 a {b} 'c'",
    ]
    assert filled(table["inputs"]["a b.conf"]) == "size = {size}\nsecret = Zq7input\n"
    assert filled(table["env"]["DB_PASSWORD"]) == "73310942"


def test_two_files_of_one_name_keep_their_own_values():
    texts = [with_marks(f'env.TOKEN = "{made_up(n)}"', Marker("twice", n)) for n in (1, 2)]
    assert [filled(tomllib.loads(text)["env"]["TOKEN"]) for text in texts] == [made_up(1), made_up(2)]


def test_an_error_does_not_quote_a_secret(tmp_path):
    (file := tmp_path / "site.toml").write_text(f"env.API_TOKEN = {made_up('bare')}\n")
    with pytest.raises(InputError, match=r"line 1: .*API_TOKEN = \[removed\]"):
        Source.definition(file).table()


PIECES = st.sampled_from(["--token", "password=", "a1b2c3d4", *" \n\t\"'\\#=:@", "://", "é", "\x7f"])


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.lists(PIECES, max_size=8).map("".join), max_size=4), st.booleans())
def test_filling_the_marks_gives_the_file_back(words, multiline):
    text = tomli_w.dumps({"arguments": words}, multiline_strings=multiline)
    marked = tomllib.loads(with_marks(text, Marker("any", "")))
    assert [filled(word) for word in marked["arguments"]] == tomllib.loads(text)["arguments"]
