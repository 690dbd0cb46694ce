"""Debug events that no fixture has: lists, scalars, a backend's own tensors, and a failed run."""

import flatbuffers
import numpy as np
import pytest

from etstudio.analysis.tensors.study import run_tensors, study_tensors
from etstudio.loading.opening import open_profile
from etstudio.readers.tensor_log import read_tensor_log
from etstudio.util.errors import FormatError


def table(builder, fields):
    """A dict is a table, a list a vector of tables, and a numpy value stands for itself."""
    offsets = {}
    for slot, value in fields.items():
        if isinstance(value, dict):
            offsets[slot] = table(builder, value)
        elif isinstance(value, str):
            offsets[slot] = builder.CreateString(value)
        elif isinstance(value, np.ndarray):
            offsets[slot] = builder.CreateNumpyVector(value)
        elif isinstance(value, list):
            items = [table(builder, item) for item in value]
            builder.StartVector(4, len(items), 4)
            for item in reversed(items):
                builder.PrependUOffsetTRelative(item)
            offsets[slot] = builder.EndVector()
    builder.StartObject(8)
    for slot, value in fields.items():
        if slot in offsets:
            builder.PrependUOffsetTRelativeSlot(slot, offsets[slot], 0)
        else:
            getattr(builder, f"Prepend{type(value).__name__.title()}Slot")(slot, int(value), None)
    return builder.EndObject()


def dump(*events):
    builder = flatbuffers.Builder()
    builder.Finish(table(builder, {1: [{0: "Execute", 3: list(events)}]}), b"ED00")
    return bytes(builder.Output())


def tensor(size, offset):
    return {0: np.int8(6), 1: np.array([size]), 2: np.array([1]), 3: np.int64(offset)}


def logged(instruction, value, delegate_id=None):
    return {2: {1: np.int32(instruction), 2: value} | ({4: delegate_id} if delegate_id else {})}


def call(name, instruction):
    start = 10 * instruction
    return {0: {0: name, 2: np.int32(instruction), 6: np.int64(start + 1), 7: np.int64(start + 9)}}


FAILED_RUN = dump(
    logged(0, {2: {0: [tensor(16, 0), tensor(0, -1)]}}),
    call("OPERATOR_CALL", 0),
    logged(1, {1: tensor(16, 64)}, delegate_id="layer_3"),
    logged(1, {1: tensor(16, 128)}),
    logged(1, {3: {0: np.int64(7)}}),
    logged(1, {1: tensor(4, 192)}),
    call("DELEGATE_CALL", 1),
)


def test_lists_are_spelled_out_and_scalars_keep_their_place():
    log = read_tensor_log(FAILED_RUN)
    assert log.nbytes.tolist() == [64, 0, 64, 64, 16]
    assert (log.call.tolist(), log.from_end.tolist()) == ([0, 0, 1, 2, 2], [0, 0, 0, 2, 0])
    assert (log.delegate_id[2], log.buffer_bytes) == ("layer_3", 208)


def test_the_tensors_of_a_failed_run_are_shown(tmp_path):
    (tmp_path / "run.etdp").write_bytes(FAILED_RUN)
    np.arange(52, dtype="<f4").tofile(tmp_path / "run.debug.bin")
    profile = open_profile([tmp_path / "run.etdp"])
    study = study_tensors(profile.default_method, run_tensors(profile, profile.default_method))
    assert study.logged.run_titles == ["incomplete run"]
    assert [each.place.text for each in study.logged.tensors] == [
        "output",
        "output",
        "inner",
        "argument",
        "output",
    ]
    assert [summary.histogram.sum() for summary in study.summaries] == [16, 0, 16, 16, 4]
    assert (study.logged.tensors[2].name, study.summaries[2].min) == ("layer_3", 16)


@pytest.mark.parametrize("impossible", [tensor(-1, 0), tensor(2**60, 0), tensor(1, 2**62)])
def test_impossible_tensors_are_refused(impossible):
    with pytest.raises(FormatError, match="impossible size or offset"):
        read_tensor_log(dump(logged(0, {1: impossible})))
