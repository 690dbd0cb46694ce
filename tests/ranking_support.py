"""Capture folders with results, made from the fixtures' real exports and traces."""

import json
import shutil

import numpy as np

from tests.support import DUMP, FIXTURES, PROGRAM, RECORD

SCORES = np.random.default_rng(0).normal(size=(8, 1, 1000)).astype(np.float32)


def noisy(values, share):
    return values + share * np.random.default_rng(1).normal(size=values.shape).astype(np.float32)


def capture(folder, case, outputs=(), held_out=None, dump=DUMP, **manifest):
    folder.mkdir(parents=True)
    for name, target in ((RECORD, RECORD), (PROGRAM, PROGRAM), (dump, DUMP)):
        shutil.copy(FIXTURES / case / name, folder / target)
    if len(outputs):
        np.savez(folder / "outputs.npz", **{f"output_{at}": own for at, own in enumerate(outputs)})
    if held_out is not None:
        np.savez(folder / "held_out.npz", reference_0=SCORES, output_0=held_out)
    if manifest:
        (folder / "manifest.json").write_text(json.dumps({"capture_manifest": 1, **manifest}))
    return folder


def tuned(root):
    """As `tune` leaves it. The fastest variant is inexact, and one failed."""
    capture(root / "fp32", "stack_slow", held_out=noisy(SCORES, 1e-6))
    capture(root / "dynamic", "stack_base", held_out=noisy(SCORES, 0.05))
    capture(root / "a_static", "stack_per_channel", held_out=noisy(SCORES, 1.0))
    rows = [{"label": label} for label in ("fp32", "dynamic", "a_static")]
    rows.append({"label": "fp16", "reason": "No kernel takes <b>Half</b>."})
    warnings = [{"code": "one-example", "message": "Accuracy rests on one example."}]
    (root / "ranking.json").write_text(
        json.dumps({"profiles": rows, "min_cosine": 0.99, "warnings": warnings})
    )
    return root
