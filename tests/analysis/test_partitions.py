import math

import pytest

from etstudio.analysis.partitions import partition_table
from etstudio.analysis.timing import Timing
from etstudio.model.dtypes import BYTES_OF_DTYPE, SCALAR_TYPES
from etstudio.model.profile import Part
from tests.support import DUMP, RECORD, profile


def table_of(*case):
    return partition_table(Timing(profile(*case).default_method))


def test_each_partition_names_the_operator_that_ended_it():
    endings = [partition.ending for partition in table_of("convnet_xnnpack")]
    assert endings == ["ended by native_group_norm", "ended by mean", "ends the method"]


@pytest.mark.parametrize("case", ["convnet_xnnpack", "llama_xnnpack", "mobilenet_int8", "convnet_fp16"])
def test_the_bytes_at_the_borders_are_those_of_the_calls_arguments(case):
    plan = profile(case).default_method.plan
    for partition in table_of(case):
        sizes = [
            math.prod(plan.values.sizes[value]) * BYTES_OF_DTYPE[SCALAR_TYPES[plan.values.dtype[value]]]
            for value in plan.arguments[partition.instruction]
            if not plan.values.constant[value]
        ]
        assert partition.bytes_in + partition.bytes_out == sum(sizes), partition.title


def test_times_and_overheads_are_those_of_the_accounting():
    timing = Timing(profile("llama_xnnpack").default_method)
    table, parts = partition_table(timing), timing.typical_accounting
    assert sum(each.overhead_ticks for each in table) == pytest.approx(parts[Part.DELEGATE_OTHER])
    assert sum(each.ticks - each.overhead_ticks for each in table) == pytest.approx(parts[Part.KERNELS])


def test_what_the_files_do_not_tell_is_unknown():
    alone, untimed = table_of("convnet_xnnpack", DUMP)[0], table_of("convnet_xnnpack", RECORD)[0]
    assert (alone.node_count, alone.bytes_in, alone.ending) == (None, None, "followed by native_group_norm")
    assert math.isnan(untimed.ticks)
    assert math.isnan(untimed.overhead_ticks)
    assert table_of("llm_8da4w")[0].bytes_in is None
