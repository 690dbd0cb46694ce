import shutil

import pytest

from etstudio.loading.opening import open_profile
from etstudio.readers.c_array import c_array_bytes
from etstudio.reports.json.program import program_document
from etstudio.util.errors import InputError
from tests.support import PROGRAM, files, profile

(SOURCE,) = files("convnet_xnnpack", PROGRAM)
DATA = SOURCE.read_bytes()


def numbers(spelling="0x{:02x}"):
    return ",\n  ".join(", ".join(map(spelling.format, DATA[at : at + 12])) for at in range(0, len(DATA), 12))


XXD = f"unsigned char model_pte[] = {{\n  {numbers()}\n}};\nunsigned int model_pte_len = {len(DATA)};\n"
FORMS = {
    "xxd": XXD.encode(),
    "piped through xxd": f"  {numbers()}\n".encode(),
    "script": f'__attribute__((section("s"))) char model_pte[] = {{\n{numbers()}, }};\n'.encode(),
    "windows": XXD.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": XXD.replace("\n", "\r\n").encode("utf-16"),
    "edited": (
        f'/* {{ 1 }} */\n#pragma once\nextern "C" {{\nint shape[] = {{1, 2}};\n'
        f"const uint8_t m[] = {{ // the model }}\n{numbers('0X{:X}')}}};\n}}"
    ).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_array_opens_as_its_program(tmp_path, form):
    (tmp_path / "model.h").write_bytes(FORMS[form])
    assert c_array_bytes(FORMS[form]) == DATA
    assert program_document(open_profile([tmp_path])) == program_document(profile("convnet_xnnpack", PROGRAM))


def test_a_folders_program_is_preferred_to_its_header(tmp_path):
    (tmp_path / "model.h").write_text(XXD)
    shutil.copy(SOURCE, tmp_path)
    assert [file.path.name for file in open_profile([tmp_path]).files] == [PROGRAM]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (XXD[:9000], "no closing brace"),
        (XXD.replace("\n};", ", PADDING};"), "more than hexadecimal bytes"),
        (XXD.replace("\n};", ", 0x100};"), "more than hexadecimal bytes"),
        (XXD[: XXD.index("\n", 9000)] + "};", "the program is truncated"),
        ("char image[] = {0x01, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07, 0x08, 0x09};", "it is not an ETRecord"),
    ],
    ids=range(5),
)
def test_a_broken_array_names_the_file_and_the_cause(tmp_path, text, cause):
    (tmp_path / "model.h").write_text(text)
    with pytest.raises(InputError, match=rf"model\.h: .*{cause}"):
        open_profile([tmp_path / "model.h"])
