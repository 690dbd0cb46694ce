"""A dump gives the same result however it reached the disk."""

import base64
import re
import textwrap
import zipfile

import pytest

import etstudio
from etstudio.readers import etdump
from tests import dumps
from tests.support import DUMP, FIXTURES, RECORD, files

CASE = FIXTURES / "convnet_xnnpack"
DATA = (CASE / DUMP).read_bytes()
PADDED = base64.b64encode(DATA).decode()
BARE = PADDED.rstrip("=")
STYLES = {
    "0.6": f'#---\nbase64 -i -d <<<"\\\n{BARE}\\\n" >etdump.bin\npython3 -m inspector\n#---\n',
    "0.7": f'#---\necho "{BARE}" | base64 -d >etdump.bin\npython3 -m inspector\n#---\n',
    "1.0": "#[RUN THIS]\n# Writing debug_buffer.bin [base64]\n"
    'echo "AAAAAAAAAAAAAAAAAAAA" | base64 -d >debug_buffer.bin\n'
    f'# Writing etdump.bin [base64]\necho "{PADDED}" | base64 -d >etdump.bin\n#[END]\n',
}


def folded(text, width=80):
    return "".join(
        line[at : at + width] + "\n" for line in text.splitlines() for at in range(0, len(line), width)
    )


def stamped(text, stamp="[2026-03-01 12:00:01.250] "):
    return textwrap.indent(text, stamp)


TERMINALS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr cr lf": lambda text: folded(text).replace("\n", "\r\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "stamps": lambda text: stamped(text).encode(),
    "folded, then stamped": lambda text: stamped(folded(text), "12:00:01.250 ").encode(),
    "stamped, then folded": lambda text: folded(stamped(text)).encode(),
    "folded at the quote": lambda text: stamped(text.replace('" |', '\n" |'), "1250 ").encode(),
    "colours": lambda text: re.sub("(?m)^(.+)$", "\x1b[0;32m\\1\x1b[0m\x1b[K", folded(text)).encode(),
    "padded lines": lambda text: folded(text).replace("\n", "   \n").encode(),
    "boot noise": lambda text: b'\x00\xff"\xfe\x80' + bytes(range(256)) * 30 + b"\n" + text.encode(),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-le"),
    "reset while printing": lambda text: (text[:3000] + "\nbooting\n" + text).encode(),
}


def report(*paths):
    return etstudio.load(*paths).to_dict()


@pytest.fixture(scope="module")
def clean():
    return report(CASE / RECORD, CASE / DUMP)


@pytest.mark.parametrize("terminal", TERMINALS)
@pytest.mark.parametrize("style", STYLES)
def test_console_log(tmp_path, clean, style, terminal):
    log = tmp_path / "uart0.txt"
    log.write_bytes(TERMINALS[terminal]('I [executorch] Model "net" loaded\n' + STYLES[style] + "done\n"))
    assert report(log, CASE / RECORD) == clean


@pytest.mark.parametrize(
    "data",
    [
        DATA.replace(b"\n", b"\r\n"),
        DATA + bytes(999),
        DATA + b"\xff\n",
        DATA.replace(b"\n", b"\r\n") + bytes(64),
    ],
    ids=["text mode", "zeros", "junk", "text mode and zeros"],
)
def test_binary_forms(tmp_path, clean, data):
    (tmp_path / "any name é.bin").write_bytes(data)
    assert report(CASE / RECORD, tmp_path / "any name é.bin") == clean


def test_text_mode_that_moves_the_identifier(tmp_path):
    data = next(
        own
        for count in range(400)
        if b"\n"
        in (own := dumps.dump_bytes(*[dumps.run(0, 50, dumps.operator(0, "add.out", 1, 9))] * count))[:4]
    )
    (tmp_path / "clean").write_bytes(data)
    (tmp_path / "text").write_bytes(data.replace(b"\n", b"\r\n"))
    assert report(tmp_path / "text") == report(tmp_path / "clean")


def test_folder_with_stray_files_and_its_zip(tmp_path, clean):
    folder = tmp_path / "results"
    (folder / "old").mkdir(parents=True)
    contents = {
        "a": (CASE / RECORD).read_bytes(),
        "b": DATA,
        "console.log": STYLES["1.0"].encode(),
        "notes.md": b'run echo "DATA" | base64 -d >etdump.bin',
        "empty": b"",
        "._b": b"\0\5\26\7",
        "weights.pt": b"PK\x03\x04 not a record",
        "old/run.etdp": (FIXTURES / "stack_base" / DUMP).read_bytes(),
    }
    with zipfile.ZipFile(tmp_path / "results.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in contents.items():
            (folder / name).write_bytes(data)
            archive.writestr(f"results/{name}", data)
        archive.writestr("__MACOSX/results/._a", b"junk")
    assert report(folder) == clean
    assert report(tmp_path / "results.zip") == clean
    assert report(tmp_path / "results.zip/results/a", tmp_path / "results.zip/results/b") == clean


@pytest.mark.parametrize("kept", [0.001, 0.1, 0.5, 0.9, 0.99])
@pytest.mark.parametrize(
    "whole",
    [*files("convnet_xnnpack"), *files("convnet_fp16", "model.pte"), FIXTURES / "forms/unprefixed.etdp"],
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_cut_off_files_say_truncated(tmp_path, whole, kept):
    data = whole.read_bytes()
    (tmp_path / "cut").write_bytes(data[: max(int(len(data) * kept), 9)])
    with pytest.raises(etstudio.InputError, match=r"cut: .*truncated"):
        etstudio.load(tmp_path / "cut")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"hello, world", "not an ETRecord"),
        ((FIXTURES / "forms/pointer.etrecord").read_bytes(), "Git LFS"),
        (STYLES["1.0"][:5000].encode(), "truncated"),
        (folded(STYLES["1.0"]).replace(PADDED[794:800], "").encode(), "lost or added"),
    ],
    ids=["empty", "foreign", "pointer", "cut log", "lossy log"],
)
def test_bad_file_gets_one_line(tmp_path, data, cause):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(etstudio.InputError, match=f"file: .*{cause}") as refusal:
        etstudio.load(CASE / RECORD, tmp_path / "file")
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("between", [b"", bytes(77), b"\n"])
@pytest.mark.parametrize("first", ["convnet_xnnpack/run.etdp", "forms/unprefixed.etdp"])
def test_dumps_joined_into_one_file_are_refused(tmp_path, first, between):
    (tmp_path / "both").write_bytes((FIXTURES / first).read_bytes() + between + DATA)
    with pytest.raises(etstudio.InputError, match="both: it holds several dumps"):
        etstudio.load(tmp_path / "both")


def test_the_identifier_alone_is_no_second_dump(tmp_path, clean):
    (tmp_path / "dump").write_bytes(DATA + b"FUSED00" + bytes(9) + b"ED00" + bytes(40))
    assert report(CASE / RECORD, tmp_path / "dump") == clean


def test_a_log_full_of_echoes(tmp_path, clean):
    (log := tmp_path / "log").write_text(
        'echo ""\n' * 30_000 + 'echo "' + "a\n" * 30_000 + '"' + STYLES["1.0"]
    )
    assert report(CASE / RECORD, log) == clean
    log.write_text('echo "AAAA"\n' * 20_001)
    with pytest.raises(etstudio.InputError, match="20,000 echo commands"):
        etstudio.load(log)
    (tmp_path / DUMP).write_bytes(DATA)
    assert report(CASE / RECORD, tmp_path) == clean


def test_missing_file_and_empty_folder(tmp_path):
    with pytest.raises(etstudio.InputError, match="gone: no such file"):
        etstudio.load(tmp_path / "gone")
    with pytest.raises(etstudio.InputError, match="holds no ETRecord"):
        etstudio.load(tmp_path)


def test_a_dump_read_in_chunks_on_threads_equals_one_read_whole(monkeypatch):
    def columns(trace):
        blobs = [*trace.metadata_blobs, b""]
        texts = [trace.names[at] for at in trace.name], [blobs[at] for at in trace.metadata]
        numbers = trace.block_offsets, trace.instruction, trace.start, trace.end, trace.has_delegate_id
        return *texts, *(column.tolist() for column in numbers), trace.logs_tensors

    dumps = [
        (FIXTURES / name).read_bytes() for name in ("tensors_int8/run.etdp", "forms/synthetic_coreml.etdp")
    ]
    whole = [columns(etdump.read_dump(data)) for data in dumps]
    monkeypatch.setattr(etdump, "_CHUNK_EVENTS", 7)
    monkeypatch.setattr(etdump, "_THREADED_EVENTS", 0)
    assert [columns(etdump.read_dump(data)) for data in dumps] == whole
