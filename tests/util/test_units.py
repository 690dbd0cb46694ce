import pytest

from etstudio.util.units import percent_change_text


@pytest.mark.parametrize(
    ("delta", "text"),
    [(250, "+25%"), (-25, "−2.5%"), (0, "0%"), (0.4, "<0.1%"), (-0.4, "<0.1%"), (float("nan"), "–")],
)
def test_a_change_has_its_sign_and_is_never_a_negative_zero(delta, text):
    assert percent_change_text(delta, 1000) == text
