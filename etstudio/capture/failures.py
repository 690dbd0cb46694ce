"""From a runner's log and exit status to the cause and the cure."""

import re
from collections.abc import Sequence
from textwrap import shorten

from etstudio.util.errors import CaptureError

TRACER_OPTIONS = "-DEXECUTORCH_ENABLE_EVENT_TRACER=ON -DEXECUTORCH_BUILD_DEVTOOLS=ON"
NO_TRACER_IN_WHEEL = (
    'this executorch has no event tracer. Upgrade it with `pip install --upgrade "executorch>=1.5"`.'
)
NO_TRACER_IN_RUNNER = f"the runner was built without the event tracer. Build it with {TRACER_OPTIONS}."
FULL_DEBUG_BUFFER = "Ran out of space to store intermediate outputs"
UNLOGGABLE_TYPE = "is not yet supported in ETDump"

# The first that matches wins, so causes come before their consequences. {0} is the pattern's group.
_CAUSES = (
    (
        r"No module named '(torch|executorch)'",
        'this Python has no {0}. Run `pip install "executorch>=1.5" torch`, '
        "or name an environment that has both with --python.",
    ),
    (
        r"No module named '(?:transformers|huggingface_hub|PIL)'",
        "this Python cannot load Hugging Face models. Run `pip install transformers pillow`.",
    ),
    (
        r"No module named '(?:ethosu|tosa\w*|ml_dtypes)'",
        'this Python cannot compile for Ethos-U. Run `pip install "executorch[ethos-u]"`.',
    ),
    (
        r"No module named '(?:openvino|nncf)'",
        'this Python cannot export for OpenVINO. Run `pip install "executorch[openvino]" "nncf<3.3"`.',
    ),
    (
        r"Backend OpenvinoBackend is not available",
        'the runtime cannot find OpenVINO. Run `pip install "executorch[openvino]"`, '
        "or set OPENVINO_LIB_PATH to libopenvino_c.so.",
    ),
    (
        r"Backend EthosUBackend is not registered",
        "the runtime has no Ethos-U. Trace on a board, or capture the model's Python file with "
        "--backend ethos-u55-128 or the like to get estimates.",
    ),
    (
        r"No etdump data found|argument 'enable_etdump'|No module named 'executorch\.runtime'",
        NO_TRACER_IN_WHEEL,
    ),
    (r"(?:unknown command line flag|unrecogni[sz]ed option) '-*etdump_path", NO_TRACER_IN_RUNNER),
    (
        r"unknown command line flag '(\w+)'",
        "the runner has no --{0}. Build it from a later ExecuTorch, or go without.",
    ),
    (
        r"Missing operator: (?:\[\d+\] )?(\S+)",
        "the runtime has no kernel for {0}. In Python, load yours with --import; in a runner, link its "
        "library (such as -DEXECUTORCH_BUILD_KERNELS_QUANTIZED=ON or -DEXECUTORCH_BUILD_KERNELS_LLM=ON).",
    ),
    (
        r"Backend (\S+) is not registered",
        "the runtime has no {0}. Use --runner with a runner built with that backend, or export for another.",
    ),
    (
        r"ETDump \w+ out of memory|Static buffer size provided to ETDumpGen",
        "the runner's ETDump buffer is full. Ask for fewer --runs and --warmup, "
        "or give ETDumpGen a larger buffer.",
    ),
    (
        UNLOGGABLE_TYPE,
        "this runtime cannot log tensors of one of the model's types, such as f16 or bf16. "
        "Leave out --tensors, or export in fp32 or int8.",
    ),
    (FULL_DEBUG_BUFFER, "the debug buffer is full. Ask for fewer --runs, or smaller inputs."),
    (
        r"(?i)named.?data.?map|external (?:data|constant)|constant data for key",
        "the program's weights lie in another file. Name the .ptd that was exported with it with --data.",
    ),
    (
        r"Error resizing tensor at input|has unexpected scalar type|Invalid number of inputs|set_inputs\(\)"
        r"|Could not prepare inputs",
        "the inputs do not fit the method. Give --inputs of the shapes and types it was exported with.",
    ),
    (
        r"KernelCall failed at instruction \S+ in operator (\S+):",
        "{0} failed while running. If it needs particular values, such as indices in range, give --inputs.",
    ),
    (
        r"CALL_DELEGATE execute failed at instruction (\d+)",
        "the partition at instruction {0} failed. See the log.",
    ),
    (
        r"""(?:library "|error while loading shared libraries: )([^":]+)""",
        "the runner needs {0}. Put that library beside the runner, or link it statically.",
    ),
    (
        r"not executable: |Exec format error|cannot execute binary file",
        "the runner was built for another system. Build it for this one, or use --adb for Android.",
    ),
    (
        r"(?:taskset: |RunnerError: (?=none of the cores))(.+)",
        "the CPU affinity was refused ({0}). Give a mask of cores that the device has.",
    ),
    (r"No space left on device", "the disk is full. Free some space on it."),
    (
        r"adb: .*(?:device .*not found|no devices|device offline|closed)",
        "the device went away. Check its cable or network, and capture again.",
    ),
)
_PYTHON_ERROR = re.compile(r"[\w.]*(?:Error|Exception|Unsupported|Exit)\b\w*: .+")
_LONGEST_ERROR = 240
# By the numbers that Linux, Android and macOS share.
_SIGNALS = {
    4: "crashed (SIGILL): it uses instructions that this processor lacks. Build it for this processor.",
    6: "crashed (SIGABRT). If the log does not say why, build with -DEXECUTORCH_ENABLE_LOGGING=ON.",
    9: "was killed (SIGKILL), as happens when memory runs out. Try fewer runs or a smaller model.",
    11: "crashed (SIGSEGV). Check that the runtime is no older than the program's exporter.",
}


class RunnerError(CaptureError):
    """A failure of a program that the capture started, with all that it printed."""

    def __init__(self, message: str, log: Sequence[str]) -> None:
        super().__init__(message)
        self.log = list(log)


def diagnosis(program: str, status: int, log: Sequence[str]) -> RunnerError:
    """`program` is what to call it: "the runner". A negative status is a signal."""
    return RunnerError(known_cause(log) or _ending(program, status, log), log)


def known_cause(log: Sequence[str]) -> str | None:
    text = "\n".join(log)
    for pattern, message in _CAUSES:
        if match := re.search(pattern, text):
            return message.format(*match.groups())
    return None


def _ending(program: str, status: int, log: Sequence[str]) -> str:
    signal = status - 128 if 128 < status < 160 else -status  # A shell reports signal N as 128 + N.
    if signal > 0:
        return f"{program} " + _SIGNALS.get(signal, f"crashed (signal {signal}). See the log.")
    if error := next(filter(_PYTHON_ERROR.fullmatch, reversed(log)), None):
        brief = shorten(error, _LONGEST_ERROR, placeholder=" …").rstrip(".")
        return f"{program} failed with {brief}. See the log."
    return f"{program} failed with exit status {status}. See the log."
