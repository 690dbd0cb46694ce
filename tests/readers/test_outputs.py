import io
import zipfile

import numpy as np
import pytest

from etstudio.loading.opening import open_profile
from etstudio.readers.outputs import outputs_of
from etstudio.util.errors import InputError
from tests.support import files


def outputs_in(path):
    return outputs_of(open_profile([*files("convnet_xnnpack"), path]))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_arrays_come_back_as_they_were_saved(tmp_path, save):
    saved = {"output_0": np.arange(6.0).reshape(2, 3).T, "output_2": np.array(True)}
    save(tmp_path / "outputs.npz", **saved)
    np.testing.assert_equal(outputs_in(tmp_path / "outputs.npz"), saved)


def test_objects_and_false_sizes_are_refused(tmp_path, monkeypatch):
    np.savez(tmp_path / "objects.npz", output_0=np.array([{}]))
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (2**40,)})
    with zipfile.ZipFile(tmp_path / "false.npz", "w") as archive:
        archive.writestr("output_0.npy", header.getvalue())
    for name in ("objects.npz", "false.npz"):
        with pytest.raises(InputError, match=f"{name}: output_0.npy is not an array of numbers"):
            outputs_in(tmp_path / name)
    monkeypatch.setattr("etstudio.readers.limits.OUTPUT_BYTES", 100)
    with pytest.raises(InputError, match="limit of 100 bytes of outputs"):
        outputs_in(tmp_path / "false.npz")
