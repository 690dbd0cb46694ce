"""The columns of the tables that can be empty. pandas refuses a CSV file with no headings."""

from etstudio.analysis.metrics import METRICS
from etstudio.analysis.statistics import Stats

_TIME = " ".join(f"time_{field}" for field in Stats._fields)
_COSTS = " ".join([_TIME, *(metric.field for metric in METRICS if metric.field)])
_WARNING = "code message"
_TENSOR = "name place instruction node module dtype shape"
_CHANGE = "a b delta verdict cause"
_BOTH_TENSORS = " ".join(f"{side}_{field}" for side in "ab" for field in _TENSOR.split())

REPORT_HEADINGS = {
    "warnings": _WARNING,
    "run_groups": f"method title runs {_TIME.replace('time_', 'execute_')}",
    "instructions": f"method id kind name backend nodes link {_TIME}",
    "kernels": f"method instruction name nodes link inserted unit {_TIME} is_share typical_charge label",
    "nodes": f"method name op module source_file source_line partition status fused_into {_COSTS} limit "
    "fallback_kind fallback_reason fallback_cure fallback_is_inferred",
    "modules": f"method path {_COSTS}",
    "findings": "method code message ticks nodes group",
    "partitions": f"method id backend node_count bytes_in bytes_out ended_by typical_overhead "
    f"npu_ticks npu_cycles {_COSTS}",
    "hot_spots": f"method name kind op node instruction backend {_COSTS}",
    **dict.fromkeys(("operators", "categories", "backends"), f"method name {_COSTS}"),
    "source_lines": f"method name source_file source_line {_COSTS}",
    **dict.fromkeys(("inputs", "outputs"), "method dtype shape upper_bound"),
    "weights": "name module dtype shape bytes file methods backend",
    "memory_arenas": "method id bytes peak_bytes peak_instruction",
    "memory_weights_modules": "method path bytes",
    "tensors_logged": f"method {_TENSOR} min max mean nans infinities",
}

DIFF_HEADINGS = {
    "warnings": _WARNING,
    "rows": f"method kind name module op {_CHANGE} fused_into module_a kernel_a kernel_b",
    **dict.fromkeys(("operators", "categories", "backends", "by_instruction"), f"method name {_CHANGE}"),
    "structure": "method change module op cause flops_delta nodes_a nodes_b",
    "groups": "method title a b delta verdict runs_a runs_b speed_up speed_up_low speed_up_high",
    "metric_rows": "method metric name a b delta",
    "memory_rows": "method kind module a b delta",
    "accuracy_warnings": f"method {_WARNING}",
    "accuracy_pairs": f"method {_BOTH_TENSORS} sqnr_db cosine max_error remark",
    "accuracy_outputs": "method name sqnr_db cosine max_error agreement",
}
