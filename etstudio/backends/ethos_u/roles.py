"""What each of the files of an export for Ethos-U is for."""

import re
from enum import Enum

BACKEND_IDS = ("EthosUBackend", "ArmBackend")
EXPORT_ADVICE = (
    'Export with EthosUCompileSpec(…, extra_flags=["--enable-debug-db", "--verbose-performance"]), call its '
    "dump_intermediate_artifacts_to(FOLDER) and dump_debug_info(DebugMode.TOSA), and open that folder with "
    "the ETRecord of the same export."
)


class Role(Enum):
    """Each is the pattern of a file's start."""

    DATABASE = re.compile(rb".{0,3}(?:<\?xml[^>]*>)?\s*<debug source=", re.DOTALL)
    SUMMARY = re.compile(rb'.{0,3}"?experiment\W+network\W+accelerator_configuration', re.DOTALL)
    LAYER_TABLE = re.compile(rb".{0,3}[^\n]{0,30}NNG Operator\W", re.DOTALL)
    DEBUG_JSON = re.compile(rb'.{0,3}\[\s*\{\s*"event_id":\s*\d+,\s*"aten_info"', re.DOTALL)
    COMMANDS = re.compile(rb"PK\x03\x04.{26}cmd_data\.npy", re.DOTALL)
    GRAPH = re.compile(rb"..\0\0TOSA", re.DOTALL)


def role_of(head: bytes) -> Role | None:
    starts = head, head[:256].replace(b"\0", b"")  # The second is for UTF-16.
    return next((role for role in Role if any(map(role.value.match, starts))), None)
