import re
import zipfile

import etstudio
from etstudio.util.locations import data_path

DEMO = data_path("resources", "demo")


def test_the_demo_finds_a_fallback_on_a_line_of_its_source():
    document = etstudio.load(DEMO).to_dict()
    (method,) = document["methods"]
    products, finding, *_ = method["findings"]
    assert not document["warnings"] and (products["code"], finding["code"]) == (
        "float-products",
        "cpu-fallback",
    )
    hottest = max(method["nodes"], key=lambda node: (node["time"] or {}).get("typical", 0))
    assert hottest["name"] in finding["nodes"]
    lines = (DEMO / hottest["source"]["file"]).read_text().splitlines()
    assert lines[hottest["source"]["line"] - 1].strip() == "x = self.norm(x)"


def test_the_demo_is_small_and_names_no_machine():
    assert sum(path.stat().st_size for path in DEMO.iterdir()) < 1_000_000
    with zipfile.ZipFile(DEMO / "demo.etrecord") as record:
        named = {
            file
            for name in record.namelist()
            for file in re.findall(rb'File \\+"([^\\]+)', record.read(name))
        }
    assert b"demo_model.py" in named and not [file for file in named if file.startswith(b"/")]
