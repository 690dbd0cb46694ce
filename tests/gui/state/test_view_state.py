from dataclasses import replace

from tests.support import RECORD, profile


def test_a_side_with_no_dump_does_not_choose_the_unit(state_of):
    record, in_cycles = profile("stack_base", RECORD), replace(profile("stack_base"), unit="cycles")
    assert state_of(record, vs=in_cycles).time_format.unit == "cycles"
    assert state_of(in_cycles, vs=record).time_format.unit == "cycles"
