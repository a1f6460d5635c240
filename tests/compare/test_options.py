import pytest

from hpcc_study.analyse.options import Options, parse_alpha, parse_margin
from hpcc_study.errors import InputError


@pytest.mark.parametrize(
    ("text", "fraction"), [("5%", 0.05), ("0.05", 0.05), ("0.5 %", 0.005), ("150%", 1.5)]
)
def test_a_margin_is_a_percentage_or_a_fraction(text, fraction):
    assert parse_margin(text) == fraction


@pytest.mark.parametrize("text", ["5", "1", "-5%", "0", "0%", "nan", "five", "", "1e999%"])
def test_other_margins_are_refused(text):
    with pytest.raises(InputError, match="--margin"):
        Options(margin=parse_margin(text))


@pytest.mark.parametrize("alpha", [0, 0.95, 5, float("nan")])
def test_an_alpha_that_makes_no_sense_is_refused(alpha):
    with pytest.raises(InputError, match="--alpha"):
        Options(alpha=alpha)


@pytest.mark.parametrize(("text", "fraction"), [("5%", 0.05), ("0.05", 0.05), ("1e-3", 0.001)])
def test_an_alpha_is_a_percentage_or_a_fraction(text, fraction):
    assert parse_alpha(text) == fraction


@pytest.mark.parametrize("text", ["5", "95%", "0%", "-5%", "five"])
def test_other_alphas_are_refused(text):
    with pytest.raises(InputError, match="--alpha"):
        Options(alpha=parse_alpha(text))
