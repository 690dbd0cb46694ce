import json

import msgspec
import pytest

from etstudio.readers.manifest import Manifest, Round, is_manifest, read_manifest
from etstudio.util.errors import FormatError


def test_it_survives_an_editor_and_later_fields():
    written = msgspec.to_builtins(Manifest(method="decode", dumps={"run.etdp": Round(3, 7)})) | {"later": 1}
    edited = json.dumps(written, indent=4, sort_keys=True).replace("\n", "\r\n").encode("utf-8-sig")
    assert is_manifest(edited[:4096])
    manifest = read_manifest(edited)
    assert (manifest.method, manifest.warmup_runs) == ("decode", {"run.etdp": 3})


def test_the_kits_manifest_is_not_ours():
    assert not is_manifest(b'{"schema_version": 1, "model": "m.pte", "results": []}')


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"capture_manifest": 2}', "Upgrade"),
        ('{"capture_manifest": 1, "dumps": {"a": {"warmup_runs": -1}}}', "damaged"),
        ('{"capture_manifest": 1, "du', "damaged"),
    ],
)
def test_what_cannot_be_trusted_is_refused(text, expected):
    with pytest.raises(FormatError, match=expected):
        read_manifest(text.encode())
