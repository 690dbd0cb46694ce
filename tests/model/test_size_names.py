"""Dynamic sizes have readable names."""

import pytest

from etstudio.model.graph import ValueKind
from etstudio.model.sizes import formula_text
from tests.support import profile


@pytest.mark.parametrize(
    ("case", "text"), [("llm_8da4w", "i64[1, tokens≤127]"), ("dynamic_cache", "f32[x_dim0≤256, 32]")]
)
def test_a_size_is_named_after_its_input_and_shows_its_bound(case, text):
    values = profile(case).default_method.graph.values
    assert values.text(values.kind.tolist().index(ValueKind.INPUT)) == text


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("Add(Mul(2, n), -1)", "2*n-1"),
        ("Mul(4, FloorDiv(Add(n, 1), 2))", "4*((n+1)//2)"),
        ("Max(1, Mul(2, n))", "Max(1,2*n)"),
        ("not a formula (", "not a formula ("),
    ],
)
def test_a_formula_is_written_with_signs(expression, text):
    assert formula_text(expression) == text
