import base64
import os
import random
import shutil
from contextlib import suppress

import psutil
import pytest

from etstudio.analysis.tensors.study import run_tensors
from etstudio.loading.buffer_fit import check_fit
from etstudio.loading.debug_buffers import with_buffer
from etstudio.loading.opening import open_profile
from etstudio.readers.tensor_log import read_tensor_log
from etstudio.reports.json.tensors import tensors_document
from etstudio.util.errors import InputError
from tests.support import DUMP, FIXTURES, RECORD
from tests.tensor_support import BUFFER, FP32, INT8, copy_of, overwrite


def search(*paths):
    """What was found, after checking that the timings opened and that the profile warns of any problem."""
    profile = open_profile(list(paths))
    found = run_tensors(profile, profile.default_method).search
    assert len(profile.default_method.runs) == 1
    assert [n.message for n in profile.notices if n.code == "debug-buffer"] == [found.problem] * (
        not found.buffer
    )
    return found


def test_the_buffer_is_found_beside_the_dump_in_its_folder_and_in_a_zip(tmp_path):
    archive = shutil.make_archive(tmp_path / "all", "zip", FIXTURES / FP32)
    for path in (FIXTURES / FP32 / DUMP, FIXTURES / FP32, tmp_path / archive):
        assert search(path).buffer.path.name == BUFFER


def test_a_named_buffer_may_lie_anywhere_under_any_name(tmp_path):
    shutil.copyfile(FIXTURES / FP32 / BUFFER, tmp_path / "anything")
    assert search(tmp_path / "anything", FIXTURES / FP32 / DUMP).buffer.path.name == "anything"


def test_a_stray_file_counts_only_if_its_content_proves_it(tmp_path):
    copy_of(FP32, tmp_path, [DUMP])
    (tmp_path / "zeros.raw").write_bytes(bytes(2**18))
    assert "was not found" in search(tmp_path).problem
    shutil.copyfile(FIXTURES / FP32 / BUFFER, tmp_path / "out.raw")
    assert search(tmp_path).buffer.path.name == "out.raw"


def test_another_dumps_buffer_is_not_borrowed(tmp_path):
    copy_of(FP32, tmp_path)
    shutil.copyfile(tmp_path / DUMP, tmp_path / "second.etdp")
    assert "second.debug.bin" in search(tmp_path / "second.etdp").problem


def test_a_console_log_brings_its_own(tmp_path):
    lines = []
    for name, target in ((BUFFER, "debug_buffer.bin"), (DUMP, "etdump.bin")):
        digits = base64.b64encode((FIXTURES / INT8 / name).read_bytes()[:150_000]).decode()
        lines.append(f'echo "{digits}" | base64 -d >{target}')
    (tmp_path / "console.log").write_text("\n".join(["#[RUN THIS]", *lines, "#[END]", ""]))
    from_log, from_files = (
        open_profile([FIXTURES / INT8 / RECORD, dump])
        for dump in (tmp_path / "console.log", FIXTURES / INT8 / DUMP)
    )
    logged = [
        tensors_document(profile, profile.default_method)["logged"] for profile in (from_log, from_files)
    ]
    assert logged[0] == logged[1] != []


def test_two_that_fit_are_a_question_and_the_answer_settles_it(tmp_path):
    copy_of(FP32, tmp_path, [DUMP])
    for name in ("debug_1.bin", "debug_2.bin"):
        shutil.copyfile(FIXTURES / FP32 / BUFFER, tmp_path / name)
    found = search(tmp_path / DUMP)
    assert "several debug buffers fit it (debug_1.bin, debug_2.bin)" in found.problem
    chosen = with_buffer(open_profile([tmp_path / DUMP]), found.options[1])
    assert "debug-buffer" not in [notice.code for notice in chosen.notices]
    assert search(*chosen.paths).buffer.path.name == "debug_2.bin"


def test_a_short_buffer_says_how_short(tmp_path):
    os.truncate(copy_of(FP32, tmp_path) / BUFFER, 1000)
    assert (
        f"{BUFFER}: it is too short for {DUMP}: it has 1,000 of the 197,008 bytes" in search(tmp_path).problem
    )


@pytest.mark.parametrize(("own", "other"), [(FP32, INT8), (INT8, FP32)])
def test_a_named_foreign_buffer_is_refused_though_the_right_one_is_near(own, other):
    found = search(FIXTURES / own / DUMP, FIXTURES / other / BUFFER)
    assert f"{FIXTURES / other / BUFFER}: it does not belong to {DUMP}" in found.problem


def test_each_sign_of_a_foreign_buffer_is_enough(tmp_path):
    log, data = (
        read_tensor_log((FIXTURES / FP32 / DUMP).read_bytes()),
        (FIXTURES / FP32 / BUFFER).read_bytes(),
    )
    assert check_fit(log, data, DUMP) == ("", True, "")
    assert "padding" in check_fit(log, data[:98320] + b"x" + data[98321:], DUMP).problem
    assert "only zeros" in check_fit(log, data[:80_000].ljust(len(data), b"\0"), DUMP).problem
    assert "only zeros" in check_fit(log, bytes(len(data)), DUMP).problem
    overwrite(copy_of(FP32, tmp_path), FP32, "result", [1, 2, 3, 4])
    assert "result differs" in search(tmp_path).problem


def test_a_model_that_fades_to_zeros_fits_with_a_doubt():
    log, data = (
        read_tensor_log((FIXTURES / FP32 / DUMP).read_bytes()),
        (FIXTURES / FP32 / BUFFER).read_bytes(),
    )
    fit = check_fit(log, data[:131200].ljust(len(data), b"\0"), DUMP)
    assert (fit.problem, fit.is_confirmed, "last tensors are zeros" in fit.doubt) == ("", False, True)


def test_opening_reads_a_few_probes_of_the_buffer():
    class Counted(bytes):
        read = 0

        def __getitem__(self, span):
            Counted.read += span.stop - span.start
            return super().__getitem__(span)

    log = read_tensor_log((FIXTURES / FP32 / DUMP).read_bytes())
    assert check_fit(log, Counted((FIXTURES / FP32 / BUFFER).read_bytes()), DUMP).is_confirmed
    assert 0 < Counted.read < 4096


@pytest.mark.skipif(not hasattr(psutil.Process, "memory_maps"), reason="the system does not list maps")
def test_no_input_stays_open_or_mapped(tmp_path):
    profile = open_profile([copy_of(FP32, tmp_path)])
    assert tensors_document(profile, profile.default_method)
    held = [each.path for each in (*psutil.Process().memory_maps(), *psutil.Process().open_files())]
    assert not [path for path in held if str(tmp_path) in path]


def test_a_damaged_dump_is_refused_or_read_but_never_crashes(tmp_path):
    original, chance, opened = (copy_of(INT8, tmp_path) / DUMP).read_bytes(), random.Random(0), 0
    for _ in range(60):
        data = bytearray(original)
        for _ in range(3):
            data[chance.randrange(12, len(data))] = chance.choice([0, 1, 127, 255, chance.randrange(256)])
        (tmp_path / DUMP).write_bytes(data)
        with suppress(InputError):
            profile = open_profile([tmp_path / name for name in (RECORD, DUMP)])
            opened += tensors_document(profile, profile.default_method) is not None
    assert opened > 5
