import shutil
from pathlib import Path

import pytest

from etstudio.backends.xnnpack.kernel_log import KERNEL_LOG
from etstudio.loading.experiments import experiment_options
from etstudio.loading.opening import open_profile
from etstudio.model.inputs import FileKind
from etstudio.util.errors import ChoiceError
from tests.capture.support import CONVNET, SME2_GEMM, kernel_log

SOURCES = {".etdump": "run.etdp", ".etdp": "run.etdp", ".pte": "model.pte", ".etrecord": "model.etrecord"}


def lay_out(folder, *names):
    for name in names:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix in SOURCES:
            shutil.copy(CONVNET / SOURCES[path.suffix], path)
        else:
            path.write_text(kernel_log(SME2_GEMM) if "xnntrace" in name else "{}")
    return folder


def options_of(path):
    with pytest.raises(ChoiceError) as choice:
        open_profile([path], pool=True)
    assert not choice.value.can_pool
    return {option.label: open_profile(option.paths) for option in choice.value.options}


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize("pattern", ["net_{0}_t{1}", "{0}/net_{0}_t{1}"])
def test_the_kits_results_share_the_model_and_borrow_the_kernel_log(tmp_path, pattern, is_zipped):
    stems = [
        pattern.format(*each) for each in (("sme2_off", 1), ("sme2_on", 1), ("sme2_on", 2), ("sme2_on", 10))
    ]
    trace = pattern.format("sme2_on_trace", 1)
    others = [f"{trace}_xnntrace.log", f"{stems[0]}_latency.log", "manifest.json", "net.pte", "net.etrecord"]
    folder = lay_out(tmp_path / "results", *(f"{stem}.etdump" for stem in stems), *others)
    profiles = options_of(Path(shutil.make_archive(folder, "zip", folder)) if is_zipped else folder)
    assert list(profiles) == [*stems, trace]
    assert [len(profile.dumps) for profile in profiles.values()] == [1, 1, 1, 1, 0]
    assert [len(KERNEL_LOG.among(profile.side_files)) for profile in profiles.values()] == [0, 1, 0, 0, 1]
    assert all(profile.program and profile.files_of(FileKind.RECORD) for profile in profiles.values())


def test_each_experiment_gets_the_program_that_it_is_named_after(tmp_path):
    names = ("net.pte", "net_int8.pte", "net_x_t1.etdump", "net_int8_x_t1.etdump")
    profiles = options_of(lay_out(tmp_path, *names))
    programs = {label: profile.files_of(FileKind.PROGRAM)[0].path.name for label, profile in profiles.items()}
    assert programs == {"net_int8_x_t1": "net_int8.pte", "net_x_t1": "net.pte"}


def test_plain_folders_are_experiments_too(tmp_path):
    profiles = options_of(lay_out(tmp_path, "model.etrecord", "before/run.etdp", "after/run.etdp"))
    assert list(profiles) == ["after", "before"]
    assert all(len(profile.default_method.graph) for profile in profiles.values())


def test_one_experiment_needs_no_choice(tmp_path):
    profile = open_profile([lay_out(tmp_path, "net_x_t1.etdump", "net_x_t1_xnntrace.log")])
    assert experiment_options(tmp_path, profile.files) == ()


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    folders = [lay_out(tmp_path / name, "model.etrecord", "model.pte", "run.etdp") for name in "abc"]
    with pytest.raises(ChoiceError, match=r"a/model.etrecord, b/model.etrecord, c/model.etrecord") as choice:
        open_profile([path for folder in folders for path in folder.iterdir()])
    assert [{path.parent for path in own.paths} for own in choice.value.options] == [
        {each} for each in folders
    ]
