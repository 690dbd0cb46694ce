"""Real runs with their events jumbled, in a sound file. Changing bytes at random seldom gets this far."""

import os
from functools import cache

from etstudio.loading.opening import open_profile
from etstudio.readers.etdump import read_dump
from tests.dumps import Event, write_dump
from tests.support import DUMP, FIXTURES, PROGRAM, RECORD

ROUNDS = int(os.environ.get("ETSTUDIO_FUZZ_ROUNDS", 40))
CASES = "convnet_xnnpack", "convnet_portable", "two_methods", "branching", "dynamic_cache", "zoo_map"
_NAMES = (
    "OPERATOR_CALL",
    "DELEGATE_CALL",
    "JF_CALL",
    "Method::execute",
    "Method::step",
    "Program::load_method",
)


@cache
def _real_blocks(case):
    trace = read_dump((FIXTURES / case / DUMP).read_bytes())
    columns = trace.name, trace.has_delegate_id, trace.instruction, trace.start, trace.end
    events = [
        Event(None, *rest, trace.names[name]) if is_kernel else Event(trace.names[name], *rest)
        for name, is_kernel, *rest in zip(*(column.tolist() for column in columns), strict=True)
    ]
    spans = zip(trace.block_names, trace.block_offsets, trace.block_offsets[1:], strict=False)
    return [(name, events[first:end]) for name, first, end in spans][:4]


def _jumbled(case, chance):
    blocks = [(name, list(events)) for name, events in _real_blocks(case)]
    for _ in range(chance.choice((1, 2, 4, 16))):
        if not (events := chance.choice(blocks)[1]):
            continue
        at, other = chance.randrange(len(events)), chance.choice(events)
        event, stranger = events[at], chance.choice(chance.choice(_real_blocks(chance.choice(CASES)))[1])
        events[at : at + 1] = chance.choice(
            [
                [],
                [event, other],
                [event, stranger._replace(instruction=event.instruction, start=event.start, end=event.end)],
                [event._replace(instruction=other.instruction)],
                [event._replace(instruction=event.instruction + chance.choice((-1, 1, 50)))],
                [event._replace(name=chance.choice(_NAMES), delegate_id=None)],
                [event._replace(start=other.start)],
                [event._replace(end=chance.choice((0, other.end)))],
            ]
        )
    return blocks


def jumbled_profile(case, chance, folder):
    company = [FIXTURES / case / name for name in (RECORD, PROGRAM) if chance.random() < 0.6]
    return open_profile([write_dump(folder / DUMP, *_jumbled(case, chance)), *company])
