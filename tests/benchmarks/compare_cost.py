"""The CPU time that comparing adds to opening. Run: python -m tests.benchmarks.compare_cost A... --vs B..."""

import sys
import time
from pathlib import Path

from etstudio.analysis.comparison import compare_profiles
from etstudio.analysis.comparison.headline import headline
from etstudio.analysis.loading import open_profile
from etstudio.analysis.timing import RunChoice
from etstudio.analysis.units import TimeFormat
from etstudio.reports.documents.diff import comparison_document
from etstudio.reports.documents.profile import profile_document


def first_screen(a, b):
    comparison = compare_profiles(a, b, RunChoice())
    pair = comparison.methods[0]
    return comparison.notices, headline(pair, TimeFormat()), pair.largest_change(), pair.node_deltas("b")


STEPS = {
    "verdict, rows, headline and node pairs": first_screen,
    "the diff's JSON": lambda a, b: comparison_document(compare_profiles(a, b, RunChoice())),
    "two reports' JSON, for scale": lambda *sides: [profile_document(side, RunChoice()) for side in sides],
}


def main(words):
    sides = words[: words.index("--vs")], words[words.index("--vs") + 1 :]
    for title, step in STEPS.items():
        times = []
        for _ in range(5):
            start = time.process_time()
            profiles = [open_profile([Path(word) for word in side]) for side in sides]
            opened = time.process_time()
            step(*profiles)
            times.append((opened - start, time.process_time() - opened))
        opening, own = map(min, zip(*times, strict=True))
        print(f"{title}: {own * 1000:.0f} ms, {own / opening:.0%} of opening both ({opening * 1000:.0f} ms)")


if __name__ == "__main__":
    main(sys.argv[1:])
