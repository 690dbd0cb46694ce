"""Packed files open as plain ones do, and a small one cannot cost much."""

import gzip
import io
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

import etstudio
from etstudio.loading.opening import open_profile
from etstudio.loading.source_files import find_source
from tests.readers.test_dump_forms import DATA, STYLES
from tests.support import DUMP, FIXTURES, RECORD, codes, files

CAPTURE = FIXTURES / "etstudio_0_1/xnnpack"


def report(*paths):
    """Without the debug buffer's path."""
    document = etstudio.load(*paths).to_dict()
    (document["methods"][0]["tensors"] or {}).pop("buffer", None)
    return document


def compress(path, folder):
    (target := folder / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
    return target


def zip_of(target, members):
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=6) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return target


def tar_of(target, folder, mode="w:gz", name="."):
    with tarfile.open(target, mode) as archive:
        archive.add(folder, name)
    return target


@pytest.mark.parametrize(("name", "mode"), [("c.tar.gz", "w:gz"), ("c.tar", "w")])
def test_a_tar_opens_as_its_folder(tmp_path, name, mode):
    tar = tar_of(tmp_path / name, CAPTURE, mode)
    assert report(tar) == report(CAPTURE)
    assert report(tar / RECORD) == report(CAPTURE / RECORD)


def test_experiments_that_share_a_model_by_hard_links_each_have_it(tmp_path):
    shutil.copytree(CAPTURE, first := tmp_path / "results/a")
    shutil.copytree(first, first.with_name("b"), copy_function=lambda old, new: Path(new).hardlink_to(old))
    (first / "net.py").write_text("y = x")
    tar = tar_of(tmp_path / "results.tgz", tmp_path / "results")
    with pytest.raises(etstudio.InputError, match="2 experiments"):
        report(tar)
    assert report(tar / "b") == report(CAPTURE)
    assert find_source("/elsewhere/net.py", {1: "y = x"}, [tar / "a"]).lines == ["y = x"]


def test_each_file_of_a_capture_may_be_under_gzip(tmp_path):
    packed = [compress(path, tmp_path) for path in CAPTURE.iterdir()]
    (tmp_path / "stray.gz").write_bytes(packed[0].read_bytes()[:20])
    assert report(tmp_path) == report(CAPTURE)
    assert report(tmp_path / f"{RECORD}.gz") == report(CAPTURE / RECORD)


def test_a_log_and_a_debug_buffer_under_gzip(tmp_path):
    for path in files("tensors_int8", RECORD, DUMP, "run.debug.bin"):
        compress(path, tmp_path)
    assert codes(open_profile([tmp_path])) == ["inflated-times"]
    (log := tmp_path / "uart.gz").write_bytes(gzip.compress(STYLES["1.0"].encode()))
    assert report(log) == report(FIXTURES / "convnet_xnnpack" / DUMP)


def test_a_compressed_dump_beside_a_plain_one_is_left_out(tmp_path):
    shutil.copytree(CAPTURE, tmp_path, dirs_exist_ok=True)
    compress(FIXTURES / "stack_base" / DUMP, tmp_path)
    assert report(tmp_path) == report(CAPTURE)


@pytest.mark.parametrize("kept", [0.01, 0.5, 0.99])
@pytest.mark.parametrize("is_tar", [True, False])
def test_a_cut_archive_says_so(tmp_path, is_tar, kept):
    whole = tar_of(tmp_path / "a.tgz", CAPTURE) if is_tar else compress(CAPTURE / DUMP, tmp_path)
    (tmp_path / "cut").write_bytes((data := whole.read_bytes())[: int(len(data) * kept)])
    with pytest.raises(etstudio.InputError, match=r"cut: .*truncated"):
        report(tmp_path / "cut")


def test_a_tar_cannot_reach_outside_itself(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        link = tarfile.TarInfo(DUMP)
        link.type, link.linkname = tarfile.SYMTYPE, str(CAPTURE / DUMP)
        tar.addfile(link)
        climbing = tarfile.TarInfo(f"../{DUMP}")
        climbing.size = len(DATA)
        tar.addfile(climbing, io.BytesIO(DATA))
    with pytest.raises(etstudio.InputError, match="holds no ETRecord"):
        report(tmp_path / "a.tar")


def test_a_zips_list_is_read_no_more_often_however_many_files_it_has(tmp_path, monkeypatch):
    archive = zip_of(tmp_path / "a.zip", {DUMP: DATA} | {f"{n}.txt": "label" for n in range(50)})
    opened, real = [], zipfile.ZipFile
    monkeypatch.setattr(zipfile, "ZipFile", lambda path: opened.append(path) or real(path))
    assert len(open_profile([archive]).default_method.runs) == 10
    assert len(opened) <= 2  # once to see that it is no record


def test_texts_that_unpack_far_beyond_their_archive_are_refused(tmp_path):
    archive = zip_of(tmp_path / "a.zip", {f"{n}.txt": b" " * 2**22 for n in range(6)})
    with pytest.raises(etstudio.InputError, match="bytes of text for an archive of its size"):
        report(archive)


@pytest.mark.parametrize(
    ("member", "text", "limit"),
    [
        (
            "debug_handle_map",
            b'{"forward": {"0": [' + b"1," * 2**20 + b"1]}}",
            "entries in its debug_handle_map",
        ),
        ("edge_dialect_exported_program", b" " * 2**25, "bytes of text"),
        ("edge_dialect_exported_program", b'{"target": "a"},' * 30_000, "nodes for a record of its size"),
    ],
    ids=["map", "graph", "nodes"],
)
def test_a_small_record_that_would_fill_the_memory_is_refused(tmp_path, member, text, limit):
    members = {"ETRECORD_V0": "", "edge_dialect_exported_program": "{}", member: text}
    with pytest.raises(etstudio.InputError, match=limit):
        report(zip_of(tmp_path / RECORD, members))


@pytest.mark.parametrize(("count", "limit"), [(1_001, "1,000 methods"), (10_001, "10,000 parts")])
def test_a_record_of_countless_graphs_is_refused(tmp_path, count, limit):
    members = {f"edge_dialect_exported_program/m{n}": "{}" for n in range(count)}
    with pytest.raises(etstudio.InputError, match=limit):
        report(zip_of(tmp_path / RECORD, {"ETRECORD_V0": ""} | members))
