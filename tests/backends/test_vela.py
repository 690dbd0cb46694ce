"""Vela's estimates, on real exports."""

import csv
import json
import shutil
import struct
import zipfile

import numpy as np
import pytest

import etstudio
from etstudio.analysis.selection import select_events, select_nodes
from etstudio.analysis.timing import RunChoice, Timing
from etstudio.comparison import compare_profiles
from etstudio.loading.opening import open_profile
from etstudio.presentation.details import details_of
from etstudio.presentation.side_by_side.compared import ComparedAlignment
from etstudio.reports.formats import render_page
from etstudio.reports.pages.profile import profile_page
from etstudio.util.errors import InputError
from etstudio.util.units import TimeFormat
from tests.dumps import delegate, kernel, operator, run, scope, write_dump
from tests.support import FIXTURES, PROGRAM, RECORD, unpacked

CONVNET, DETOUR = "ethos_u/convnet", "ethos_u/detour"
DATABASE = "vela/output/out_debug.xml"
FLAGS = "--enable-debug-db"


def copy_of(case, tmp_path):
    return shutil.copytree(unpacked(case), tmp_path / "export")


def cycles_of(*paths):
    estimates = open_profile(paths).default_method.estimates
    return estimates and int(estimates.cycles[estimates.node >= 0].sum())


def warning_of(*paths):
    linked = open_profile(paths)
    [notice] = linked.notices
    assert (notice.code, linked.default_method.estimates) == ("no-estimates", None)
    return notice.message


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def convnet_dump(path):
    counters = struct.pack("<4s4IQQI", b"EUC1", 0, 128, 0, 2, 0, 201_000, 0)
    inner = (
        scope("+EthosUBackend::execute()NPU", 2000, 212_000),
        kernel("ethosu.pmu.counters", 212_001, 212_002, counters),
    )
    calls = (
        operator(0, "quantize_per_tensor.out", 100, 1000),
        delegate(1, 1500, 213_000, *inner),
        operator(2, "dequantize_per_tensor.out", 213_100, 213_200),
    )
    return write_dump(path, run(0, 214_000, *calls))


@pytest.mark.parametrize("case", [CONVNET, DETOUR])
def test_each_handle_has_velas_cycles(case):
    nodes = etstudio.load(unpacked(case)).to_dict()["methods"][0]["nodes"]
    cycles = {node["name"]: node["estimated_cycles"] for node in nodes}
    for names, expected in json.loads((unpacked(case) / "cycles.json").read_text()):
        assert sum(cycles.pop(name) or 0 for name in names) == expected
    assert set(cycles.values()) == {None}


def test_utilization_and_traffic_are_velas_own():
    output = unpacked(CONVNET) / "vela/output"
    [summary], layers = table(next(output.glob("*summary*"))), table(output / "out_per-layer.csv")
    nodes = etstudio.load(unpacked(CONVNET)).to_dict()["methods"][0]["nodes"]
    moved = sum(int(value) for name, value in summary.items() if name.endswith("_total_bytes"))
    assert sum(node["estimated_bytes"] or 0 for node in nodes) == moved
    [head] = [node for node in nodes if node["op"] == "linear"]  # of one layer, the last
    assert head["estimated_mac_utilization"] == pytest.approx(
        float(layers[-1]["Util% (MAC)"]) / 100, abs=1e-6
    )


def test_nodes_that_share_a_handle_are_told_apart():
    nodes = etstudio.load(unpacked(CONVNET)).to_dict()["methods"][0]["nodes"]
    hottest = max(nodes, key=lambda node: node["estimated_cycles"] or 0)
    assert (hottest["name"], hottest["module"], hottest["estimated_cycles"]) == (
        "aten_mul_tensor_2",
        "norm",
        43_008,
    )


def test_an_overwritten_partition_is_unknown_and_says_why():
    report = etstudio.load(unpacked(DETOUR)).to_dict()
    [warning] = report["warnings"]
    assert "partition 1 are unknown" in warning["message"] and "overwrites" in warning["message"]
    modules = {row["path"]: row["estimated_cycles"] for row in report["methods"][0]["modules"]}
    assert (modules["stem"], modules["body"]) == (None, 5248)


def test_the_files_open_from_a_zip_beside_a_dump_and_added_alone(tmp_path):
    folder = copy_of(CONVNET, tmp_path)
    assert cycles_of(FIXTURES / f"{CONVNET}.zip") == cycles_of(folder / RECORD, folder / "vela") == 188_773
    assert cycles_of(folder / RECORD, folder / DATABASE, folder / "vela/out.tosa") == 188_773
    convnet_dump(folder / "run.etdp")
    packed = shutil.make_archive(tmp_path / "packed", "zip", folder)
    assert cycles_of(folder) == cycles_of(tmp_path / packed) == 188_773


def test_partitions_that_were_kept_apart_find_their_graphs(tmp_path):
    folder = copy_of(CONVNET, tmp_path)
    shutil.move(folder / "vela/output", folder / "kept")
    shutil.copy(unpacked(DETOUR) / "vela/out.tosa", folder / "vela/out.tosa")
    assert cycles_of(folder) == 188_773


def test_reports_saved_as_utf_16_give_the_same(tmp_path):
    folder = copy_of(CONVNET, tmp_path)
    for path in [folder / DATABASE, *folder.glob("vela/output/*.csv")]:
        path.write_text(path.read_text(), "utf-16", newline="\r\n")
    estimates, clean = (open_profile([own]).default_method.estimates for own in (folder, unpacked(CONVNET)))
    assert estimates.accelerators == clean.accelerators
    assert np.array_equal(estimates.moved_bytes, clean.moved_bytes)


def test_files_of_another_export_name_the_flags():
    message = warning_of(unpacked(CONVNET) / RECORD, unpacked(DETOUR) / "vela")
    assert "another export" in message and FLAGS in message


def test_the_table_alone_names_the_flags():
    layers = unpacked(CONVNET) / "vela/output/out_per-layer.csv"
    assert FLAGS in warning_of(unpacked(CONVNET) / RECORD, layers)
    assert "ETRecord" in warning_of(unpacked(CONVNET) / PROGRAM, layers)
    with pytest.raises(InputError, match=FLAGS):
        open_profile([layers])


@pytest.mark.parametrize(
    ("pattern", "change", "cause"),
    [
        ("output/*summary*", lambda data: data.replace(b",7677", b",9000"), "left from another export"),
        ("output/*.xml", lambda data: data[:5000], "truncated or damaged"),
        ("output/*.xml", lambda data: data.replace(b",3968,3968,", b",nan,3968,"), "nan is no count"),
        (
            "output/*.npz",
            lambda _: (unpacked(CONVNET) / "vela/output/out_vela.npz").read_bytes(),
            "than the program",
        ),
        ("debug.json", lambda _: b"", "DebugMode.TOSA"),
        ("*.tosa", lambda _: b"", "TOSA graph that it was compiled from is missing"),
    ],
)
def test_files_that_do_not_fit_give_no_numbers(tmp_path, pattern, change, cause):
    folder = copy_of(DETOUR, tmp_path)
    for path in (folder / "vela").glob(pattern):
        path.write_bytes(change(path.read_bytes()))
    assert cause in warning_of(folder)


def test_stray_files_of_vela_do_not_disturb_another_backend(tmp_path):
    folder = copy_of("convnet_xnnpack", tmp_path)
    with zipfile.ZipFile(FIXTURES / f"{DETOUR}.zip") as packed:
        packed.extractall(folder, [name for name in packed.namelist() if name.startswith("vela")])
    assert open_profile([folder]).notices == ()


def test_the_estimate_stands_beside_the_measurement(tmp_path):
    linked = open_profile([unpacked(CONVNET), convnet_dump(tmp_path / "run.etdp")])
    timing, cycles = Timing(linked.default_method), TimeFormat("cycles")
    facts = dict(dict(details_of(timing, select_events(timing.method, [1]), cycles).sections)["On the NPU"])
    assert facts["Estimated"] == ["≈ 189 k cycles, or 378 µs at 500 MHz"]
    assert facts["Measured"] == ["201 k cycles by the NPU’s counter", "210 k cycles by the host’s clock"]
    assert "201 k cycles by the NPU’s counter" in render_page(
        profile_page(linked, RunChoice(), cycles, None), "md"
    )
    [partition] = etstudio.load(*linked.paths).to_dict()["methods"][0]["partitions"]
    assert (partition["estimated_cycles"], partition["npu_cycles"], partition["npu_ticks"]) == (
        188_773,
        201_000,
        210_000,
    )


def test_a_node_lists_the_layers_made_for_it():
    timing = Timing(open_profile([unpacked(CONVNET)]).default_method)
    stem = select_nodes(timing.method, [timing.method.graph.name.index("aten_convolution_default")])
    layers = dict(details_of(timing, stem, TimeFormat()).sections)["Layers on the NPU"]
    assert layers == [("Transpose ×4", ["≈ 10.5 k cycles"]), ("Conv2D", ["≈ 9.98 k cycles"])]


def test_look_up_tables_are_tied_by_their_order():
    method = open_profile([unpacked("ethos_u/gated")]).default_method
    estimates, graph = method.estimates, method.graph
    layers = zip(estimates.operator, estimates.node.tolist(), estimates.cycles.tolist(), strict=True)
    tables = [(graph.module[node], cycles > 0) for operator, node, cycles in layers if operator == "LUT"]
    assert tables == [("wide", True), ("narrow", False), ("act", False)]  # The other two are fused.
    assert (estimates.node >= 0).all() and list(estimates.accelerators) == method.partitions


def test_both_sides_of_a_comparison_show_their_estimates():
    a, b = (open_profile([unpacked(case)]) for case in (DETOUR, CONVNET))
    [pair] = compare_profiles(a, b, RunChoice()).methods
    aligned = ComparedAlignment(pair, TimeFormat())
    rows = np.flatnonzero(aligned.rows.is_cells).tolist()
    values = [{aligned.item_cell(row, column).value for row in rows} for column in (0, 1)]
    assert "≈ 5.25 k cycles" in values[0] and "≈ 24.2 k cycles" in values[1]


def test_what_arms_passes_decomposed_is_on_the_users_own_line_and_module():
    [method] = etstudio.load(unpacked(CONVNET)).to_dict()["methods"]
    assert {node["source"]["file"] for node in method["nodes"] if node["estimated_cycles"]} == {"models.py"}
    [norm] = [row for row in method["modules"] if row["path"] == "norm"]
    assert norm["estimated_cycles"] == 99_377 + 15_329 + 12_288  # with its mean and its subtraction
