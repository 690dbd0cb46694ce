"""A bundle answers as its files did, and gives nothing else away."""

import base64
import json
import random
import shutil
import zipfile
from dataclasses import MISSING, fields, replace
from pathlib import Path

import msgspec
import numpy as np
import pytest

from etstudio.analysis.size import size_of
from etstudio.analysis.timing import RunChoice
from etstudio.cli import main
from etstudio.comparison import compare_profiles
from etstudio.comparison.accuracy.held_out import held_out_errors
from etstudio.loading.opening import open_profile
from etstudio.loading.source_files import find_source, record_folders
from etstudio.model.profile import Method
from etstudio.readers.bundle import HEADER_NAME
from etstudio.readers.bundle.stored import COLUMNS_NAME, PROFILE_NAME, VERSION
from etstudio.readers.manifest import manifest_of
from etstudio.reports.diff_formats import render_diff
from etstudio.reports.exports.bundle import BundleOptions, bundle_members, save_bundle
from etstudio.reports.exports.private_paths import PathRemover, short_names
from etstudio.reports.json.profile import profile_document
from etstudio.util.errors import ChoiceError, InputError
from etstudio.util.units import TimeFormat
from tests.support import DUMP, FIXTURES, PROGRAM, RECORD, profile, rewritten_record, unpacked

MARK = b"\xc7secret weights\x9d"
BACKENDS = [
    "convnet_portable",
    "convnet_xnnpack",
    "convnet_vulkan",
    "convnet_coreml",
    "convnet_openvino",
    "stack_ethos_u",
    "post_delegation",
    "tensors_int8",
    "etstudio_0_1/xnnpack",
]


def saved(linked, path, **options):
    return save_bundle(linked, path, BundleOptions(**options))


def document(linked):
    return profile_document(linked, RunChoice())


def written(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.mark.parametrize(
    "case",
    ["convnet_xnnpack", "vulkan/convnet", "ethos_u/detour", "branching", "two_methods", "llm_8da4w"],
)
def test_reports_as_its_files_did(case, tmp_path):
    linked = open_profile([unpacked(case)], pool=True)
    assert document(open_profile([saved(linked, tmp_path / "run.etprofile")])) == document(linked)


@pytest.mark.parametrize("name", [DUMP, PROGRAM, RECORD])
def test_one_file_alone_is_a_profile_too(name, tmp_path):
    linked = profile("convnet_xnnpack", name)
    assert document(open_profile([saved(linked, tmp_path / "nameless")])) == document(linked)


def test_compares_as_its_files_did(tmp_path):
    sides = profile("stack_base"), profile("stack_slow")
    bundles = [open_profile([saved(own, tmp_path / f"{at}.etprofile")]) for at, own in enumerate(sides)]
    expected, *others = (
        json.loads(render_diff(compare_profiles(a, b, RunChoice()), "json", TimeFormat("ns")))["methods"]
        for a, b in (sides, bundles, (bundles[0], sides[1]))
    )
    assert others == [expected, expected]


def test_keeps_the_error_of_held_out_examples_without_their_values(tmp_path):
    folder = shutil.copytree(FIXTURES / "convnet_xnnpack", tmp_path / "capture")
    reference = np.random.default_rng(0).normal(size=(5, 1, 10))
    np.savez(folder / "held_out.npz", reference_0=reference, output_0=reference.round(1))
    linked = open_profile([folder])
    bundle = saved(linked, tmp_path / "run.etprofile")
    assert held_out_errors(open_profile([bundle])) == held_out_errors(linked)
    assert 0.99 < held_out_errors(linked).errors[0].distance.cosine < 1


def planted(case, folder, seed):
    """A copy in which every weight, input and tensor is the mark, and then bytes that follow from `seed`."""
    shutil.copytree(unpacked(case), folder)
    generator = random.Random(seed)

    def filling(nbytes):
        return (MARK + generator.randbytes(nbytes))[:nbytes]

    def in_lowered_modules(_name, parsed):
        for node in parsed.get("graph_module", {}).get("graph", {}).get("nodes", ()):
            if node["target"].endswith("call_delegate"):
                argument = node["inputs"][0]["arg"]
                lowered = json.loads(argument["as_string"])
                assert "processed_bytes" in lowered
                lowered["processed_bytes"] = base64.b64encode(filling(300)).decode()
                argument["as_string"] = json.dumps(lowered)

    original = open_profile([unpacked(case)])
    program = bytearray((folder / PROGRAM).read_bytes())
    spans = [piece.span for piece in size_of(original).pieces if piece.file == 0 and piece.part == "weights"]
    for plan in original.program.plans.values():
        for delegate in plan.delegates:
            spans += [section.span for section in delegate.sections if section.holds_weights]
            if not (delegate.graph or delegate.sections):  # Nothing tells where in it the weights are.
                spans.append((delegate.blob_start, delegate.blob_bytes))
    assert spans
    for start, nbytes in spans:
        program[start : start + nbytes] = filling(nbytes)
    (folder / PROGRAM).write_bytes(program)
    if (folder / RECORD).exists():
        with zipfile.ZipFile(rewritten_record(case, folder / RECORD, in_lowered_modules)) as record:
            members = {name: record.read(name) for name in record.namelist()}
        pickles = [name for name in members if name.endswith(("_state_dict", "_constants", "_inputs"))]
        written(
            folder / RECORD, members | {name: filling(500) for name in [*pickles, "representative_inputs"]}
        )
    for buffer in folder.glob("*.bin"):
        buffer.write_bytes(filling(buffer.stat().st_size))
    np.savez(folder / "outputs.npz", output_0=np.frombuffer(filling(40), np.uint8))
    return folder


@pytest.mark.parametrize("case", BACKENDS)
def test_nothing_in_it_depends_on_weights_or_inputs(case, tmp_path):
    bundles = [
        bundle_members(open_profile([planted(case, tmp_path / str(seed) / "run", seed)]), BundleOptions())
        for seed in (1, 2)
    ]
    forms = (MARK, MARK.hex().encode(), base64.b64encode(MARK)[:20])
    assert not any(form in data for form in forms for data in bundles[0].values())
    assert bundles[0][COLUMNS_NAME] == bundles[1][COLUMNS_NAME]
    trees = [msgspec.msgpack.decode(own[PROFILE_NAME]) for own in bundles]
    for tree in trees:
        del tree["profile"]["program"]["storage"]["digests"]  # 32 bits each, to find weights stored twice
    assert trees[0] == trees[1]


@pytest.fixture
def project(tmp_path):
    """An export whose stack traces name a file in this folder."""
    folder = shutil.copytree(FIXTURES / "convnet_xnnpack", tmp_path / "Ada Private" / "out")
    source = folder.parent / "net.py"
    source.write_text("# a comment\nreturn self.secret_trick(x)\n")

    def with_stacks(_name, parsed):
        for node in parsed.get("graph_module", {}).get("graph", {}).get("nodes", ()):
            node["metadata"]["stack_trace"] = (
                f'  File "{source}", line 2, in forward\n    return self.secret_trick(x)\n'
                f'  File "{folder.parent}/env/site-packages/torch/nn/a.py", line 1, in forward\n    pass\n'
            )

    rewritten_record("convnet_xnnpack", folder / RECORD, with_stacks)
    return folder


@pytest.mark.parametrize(
    ("flags", "has_quotes", "has_sources"),
    [([], True, False), (["--without-quotes"], False, False), (["--with-sources"], True, True)],
)
def test_source_goes_in_as_asked_and_no_folder_ever(project, tmp_path, flags, has_quotes, has_sources):
    (out := tmp_path / "sent" / "here" / "run.etprofile").parent.mkdir(parents=True)
    assert main(["export", str(project), "--format", "bundle", "-o", str(out), *flags]) == 0
    data, opened = unzipped(out), open_profile([out])
    assert not any(word in data for word in (b"Private", tmp_path.name.encode()))
    assert (b"secret_trick" in data, b"a comment" in data) == (has_quotes, has_sources)
    stack = opened.default_method.graph.stack[0]
    assert [frame.file for frame in stack] == ["net.py", "site-packages/torch/nn/a.py"]
    found = find_source("net.py", {2: stack[0].text}, record_folders(opened))
    assert (found.lines or [""])[0] == "# a comment" * has_sources


def test_a_manifest_keeps_its_set_up_and_loses_its_command(tmp_path):
    folder = shutil.copytree(FIXTURES / "etstudio_0_1/xnnpack", tmp_path / "capture")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["command"] += ["--prompt", "my diary"]
    manifest["versions"]["runner"] = "/home/ada/build/runner"
    (folder / "manifest.json").write_text(json.dumps(manifest))
    bundle = saved(open_profile([folder]), tmp_path / "run.etprofile")
    kept = manifest_of(open_profile([bundle]))
    assert (kept.created, kept.threads, kept.versions["runner"]) == (
        manifest["created"],
        manifest["threads"],
        "runner",
    )
    assert not any(word in unzipped(bundle) for word in (b"diary", b"/home", b"/tmp"))


def test_files_of_one_name_stay_apart():
    files = ["/home/a/x/net.py", "/home/a/y/net.py", "C:\\Users\\a\\head.py", "lib/rest.py"]
    assert [short_names(files)[own] for own in files] == ["x/net.py", "y/net.py", "head.py", "lib/rest.py"]


MY_WORK = Path("/My Work").absolute()


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("--config=/home/a/vela.ini -O", "--config=vela.ini -O"),
        ('load("C:\\Users\\a\\w.pt")', 'load("w.pt")'),
        ("/a/b/run.etdp: it is cut", "run.etdp: it is cut"),
        (f"in {MY_WORK.as_posix()}/out/vela/a.xml, not my/My Work/b", "in a.xml, not my/My Work/b"),
        (f"load({str(MY_WORK / 'w.pt')!r})", "load('w.pt')"),
        ("edge_dialect_exported_program/forward", None),
        ("x = (a + b)/c/d / e", None),
        ("see https://example.org/a/b", None),
    ],
)
def test_only_absolute_paths_are_shortened(text, left):
    assert PathRemover([MY_WORK])(text) == (left or text)


def assert_kept(old, new, place=""):
    if isinstance(old, dict):
        for key, item in old.items():
            assert_kept(item, new[key], f"{place}.{key}")
    elif isinstance(old, list):
        is_column = len(old) == 3 and old[0] in ("b1", "i1", "i2", "i4", "i8", "f8")
        for item, other in zip(old[: 2 if is_column else None], new, strict=False):
            assert_kept(item, other, place)
        assert len(new) >= len(old), place
    else:
        assert old == new, place


@pytest.mark.parametrize("case", ["etstudio_0_1/xnnpack", "ethos_u/detour", "dynamic_cache"])
def test_the_first_version_opens_whole(case):
    """If this fails, the model has lost or renamed a field, or has a new one with no default."""
    old = open_profile([path := FIXTURES / "bundles_1" / f"{case.replace('/', '_')}.etprofile"])
    with zipfile.ZipFile(path) as archive:
        stored = archive.read(PROFILE_NAME)
    assert_kept(*map(msgspec.msgpack.decode, (stored, bundle_members(old, BundleOptions())[PROFILE_NAME])))
    methods = (document(own)["methods"] for own in (old, open_profile([unpacked(case)])))
    for x, y in zip(*methods, strict=True):
        assert (x["name"], x["execute"], len(x["nodes"])) == (y["name"], y["execute"], len(y["nodes"]))


@pytest.fixture(scope="module")
def members():
    return bundle_members(profile("convnet_xnnpack"), BundleOptions())


def test_a_field_that_is_new_to_either_side_is_no_obstacle(members, tmp_path):
    tree = msgspec.msgpack.decode(members[PROFILE_NAME])
    method = tree["profile"]["methods"][0]
    for field in fields(Method):
        if field.default is not MISSING or field.default_factory is not MISSING:
            del method[field.name]
    method["of_a_later_release"] = ["i1", [3], 0]
    tree["files"].append(["power.log", "power log", {"watts": 3}])
    changed = members | {PROFILE_NAME: msgspec.msgpack.encode(tree)}
    opened = open_profile([written(tmp_path / "run.etprofile", changed)])
    assert (
        document(opened)["methods"][0]["execute"]
        == document(profile("convnet_xnnpack"))["methods"][0]["execute"]
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({HEADER_NAME: json.dumps({"etprofile": VERSION + 1, "written_by": "9.1"})}, "9.1.*Upgrade etstudio"),
        ({HEADER_NAME: "[]"}, "damaged"),
        ({PROFILE_NAME: b"\x91" * 100_000}, "damaged"),
        ({COLUMNS_NAME: b""}, "outside its place"),
        ({COLUMNS_NAME: bytes(2**25)}, "over the limit"),
    ],
)
def test_a_bad_one_is_refused_by_name(members, tmp_path, change, message):
    with pytest.raises(InputError, match=f"run.etprofile: .*{message}"):
        open_profile([written(tmp_path / "run.etprofile", members | change)])


def test_columns_that_do_not_fit_are_refused_and_never_saved(tmp_path):
    linked = profile("convnet_xnnpack")
    method = linked.methods[0]
    looped = replace(method.graph, parent=np.arange(len(method.graph)))
    linked = replace(linked, methods=(replace(method, graph=looped),))
    with pytest.raises(InputError, match=r"would not open.*nodes do not fit"):
        saved(linked, tmp_path / "run.etprofile")
    assert not list(tmp_path.iterdir())


def test_is_found_in_a_folder_or_a_zip_but_gives_way_to_its_files(members, tmp_path):
    folder = shutil.copytree(FIXTURES / "convnet_xnnpack", tmp_path / "capture")
    export = ["export", str(folder), "--format", "bundle", "-o", str(bundle := folder / "run.etprofile")]
    assert main(export) == main(export) == 0
    assert open_profile([folder]).bundle is None
    assert open_profile([written(tmp_path / "artifact.zip", {"run.etprofile": bundle.read_bytes()})]).bundle
    with pytest.raises(InputError, match=r"run\.etdp cannot be added"):
        open_profile([bundle, folder / DUMP])
    (both := tmp_path / "both").mkdir()
    assert open_profile([written(both / "one.etprofile", members).parent]).bundle
    with pytest.raises(ChoiceError, match="2 bundles"):
        open_profile([written(both / "two.etprofile", members).parent])
    assert main(["report", str(folder), "-o", str(bundle)]) == main([*export, "--skip", "1"]) == 2
