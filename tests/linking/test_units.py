"""What a tick is taken to be. The dumps are made up, to the shapes that the runtime's source gives."""

import pytest

from etstudio.cli import main
from etstudio.loading.opening import open_profile
from tests.dumps import delegate, operator, run, scope, write_dump
from tests.support import FIXTURES, codes

NPU, COPY = "+EthosUBackend::execute()NPU", "+EthosUBackend::execute()handles.input.memcpy()"


@pytest.mark.parametrize(
    ("scopes", "start", "unit"),
    [
        ([COPY, NPU], 0, "cycles"),
        ([NPU], 0, "ns"),  # Linux's driver does the copy.
        ([COPY, NPU], 2**33, "ns"),  # No 32-bit counter gets so far.
    ],
)
def test_ethos_u_ticks_in_ns_under_linux(tmp_path, scopes, start, unit):
    inner = [scope(name, start + 200 + 300 * at, start + 400 + 300 * at) for at, name in enumerate(scopes)]
    dump = write_dump(
        tmp_path / "dump", run(start, start + 1000, delegate(0, start + 100, start + 900, *inner))
    )
    linked = open_profile([dump])
    assert (linked.unit, linked.unit_assumed) == (unit, True)


@pytest.mark.parametrize(("namespace", "unit"), [("cortex_m", "cycles"), ("cadence", "ns")])
def test_cadences_kernels_run_on_hosts_too(tmp_path, namespace, unit):
    call = operator(0, f"{namespace}::quantized_linear.out", 100, 900)
    assert open_profile([write_dump(tmp_path / "dump", run(0, 1000, call))]).unit == unit


def test_zephyrs_ticks_ask_for_their_rate_and_take_it(tmp_path, capsys):
    calls = [operator(at, "add.out", *span) for at, span in enumerate([(5, 5), (5, 5), (5, 42), (42, 42)])]
    dump = write_dump(tmp_path / "dump", run(5, 42, *calls))
    assert codes(open_profile([dump])) == ["coarse-clock"]
    assert main(["report", str(dump), "--clock-hz", "10000"]) == 0
    report = capsys.readouterr().out
    assert "3.70 ms in 1 run" in report and "coarse-clock" not in report


def test_a_capture_knows_its_unit():
    linked = open_profile([FIXTURES / "etstudio_0_1/xnnpack"])
    assert (linked.unit, linked.unit_assumed) == ("ns", False)
