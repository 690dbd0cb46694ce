"""Whatever order and ids a dump's events have, each tick is counted once."""

import json
import random

import numpy as np
import pytest

from etstudio.analysis.timing import RunChoice
from etstudio.comparison import compare_profiles
from etstudio.presentation.side_by_side.compared import ComparedAlignment
from etstudio.reports.json.profile import profile_document
from etstudio.util.units import TimeFormat
from tests.event_sums import check_calls_fill_their_runs
from tests.jumbling import CASES, ROUNDS, jumbled_profile
from tests.support import profile

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.parametrize("case", CASES)]


def test_in_a_profile(tmp_path, case):
    chance = random.Random(case)
    for _ in range(ROUNDS):
        linked = jumbled_profile(case, chance, tmp_path)
        for method in linked.methods:
            assert (method.cost_centres.ticks >= 0).all()
            check_calls_fill_their_runs(method)
        json.dumps(profile_document(linked, RunChoice()), allow_nan=False)


def test_side_by_side(tmp_path, case):
    chance, checked = random.Random(case), 0
    for _ in range(ROUNDS):
        sides = chance.sample([jumbled_profile(case, chance, tmp_path), profile(case)], 2)
        for pair in compare_profiles(*sides, RunChoice()).methods:
            if pair.runs and pair.matching.is_related:
                alignment, checked = ComparedAlignment(pair, TimeFormat()), checked + 1
                for ticks, timing in zip(alignment.ticks, (pair.a, pair.b), strict=True):
                    assert np.nansum(ticks[alignment.rows.headings]) == pytest.approx(timing.typical)
    assert checked > ROUNDS / 2
