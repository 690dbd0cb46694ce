"""What to capture, as the user asked for it on the command line or in the window."""

import os
import re
from dataclasses import dataclass, fields
from pathlib import Path

from etstudio.capture.variants import PRECISIONS, Variant
from etstudio.util.errors import InputError

ETHOS_U_TARGETS = tuple(
    f"ethos-u{model}-{macs}"
    for model, sizes in ((55, (32, 64, 128, 256)), (65, (256, 512)), (85, (128, 256, 512, 1024, 2048)))
    for macs in sizes
)
BACKENDS = ("xnnpack", "portable", "vulkan", "openvino", *ETHOS_U_TARGETS)
DTYPES = PRECISIONS
DEFAULT_RUNS, DEFAULT_WARMUP, DEFAULT_ROUNDS = 20, 3, 5
DEFAULT_TOKENS = 16  # of a prompt, and after it

HUB_PREFIX = "hf:"
SME_STATES = ("on", "off", "both")
CLUSTERS = ("big", "mid", "little")

_HUB_OPTIONS = ("input_size", "prompt", "samples", "trust_remote_code")
_RUNNING_OPTIONS = ("runs", "warmup", "rounds", "threads", "inputs", "tensors", "prompt_tokens", "new_tokens")
_PLACE_OPTIONS = ("runner", "builtin_runner", "adb", "serial", "remote_device", "ssh", "cpu_affinity", "sme")
_TUNING_OPTIONS = ("threads", "python", "imports", "cool_to", *_HUB_OPTIONS, *_PLACE_OPTIONS)
_MODULE = re.compile(r"(.+\.py)(?::([\w.]*))?", re.DOTALL)
_HOST = re.compile(r"[^\s\0-][^\s\0]*")
_MASK = re.compile(r"(0[xX])?0*[1-9a-fA-F][0-9a-fA-F]*")


@dataclass(frozen=True)
class CaptureRequest:
    """A field is named after its option. None leaves the choice to etstudio."""

    model: str
    vs: str | None = None
    output: Path | None = None
    overwrite: bool = False
    labels: tuple[str, ...] = ()
    runs: int | None = None
    warmup: int | None = None
    rounds: int | None = None
    threads: int | None = None
    method: str | None = None
    inputs: tuple[Path, ...] = ()
    data: Path | None = None
    record: Path | None = None
    prompt_tokens: int | None = None
    new_tokens: int | None = None
    tensors: bool = False
    timeout: int | None = None
    backend: str | None = None
    dtype: str | None = None
    input_size: int | None = None
    prompt: str | None = None
    samples: tuple[Path, ...] = ()
    trust_remote_code: bool = False
    python: str | None = None
    imports: tuple[str, ...] = ()
    runner: Path | None = None
    builtin_runner: bool = False
    adb: bool = False
    serial: str | None = None
    remote_device: str | None = None
    ssh: str | None = None
    cpu_affinity: str | None = None
    sme: str | None = None
    cool_to: int | None = None
    only: tuple[str, ...] = ()
    analysis_only: bool = False

    @property
    def is_config(self) -> bool:
        return self.model.lower().endswith(".json") and not hub_name(self.model)

    @property
    def exports(self) -> bool:
        return self.is_of_hub or any(module_of(model) for model in (self.model, self.vs or ""))

    @property
    def is_of_hub(self) -> bool:
        return any(hub_name(model) for model in (self.model, self.vs) if model)

    @property
    def variant(self) -> Variant:
        return Variant.named(self.dtype or "", precisions_of(self.backend)[0])

    @property
    def only_estimates(self) -> bool:
        """No Python runtime has an Ethos-U."""
        return self.backend in ETHOS_U_TARGETS and not self.runner

    @property
    def generates_tokens(self) -> bool:
        return self.prompt_tokens is not None or self.new_tokens is not None

    @property
    def decode_steps(self) -> int:
        return DEFAULT_TOKENS if self.new_tokens is None else self.new_tokens

    @property
    def names_device(self) -> bool:
        return bool(self.adb or self.serial or self.remote_device or self.ssh)

    @property
    def uses_builtin_runner(self) -> bool:
        return not self.runner and bool(self.builtin_runner or self.names_device or self.sme)

    @property
    def command(self) -> list[str]:
        """The command line that asks for the same."""
        words = ["etstudio", "capture", self.model]
        for field in fields(self)[1:]:
            value = getattr(self, field.name)
            if value is True:
                words.append(_option(field.name))
            elif value != field.default:
                for item in value if isinstance(value, tuple) else (value,):
                    words += [_option(field.name), str(item)]
        return words

    @property
    def tune_command(self) -> list[str] | None:
        """The command line that tunes the same model in the same place, if it can be tuned."""
        if not self.exports or self.vs or self.backend not in (None, "xnnpack") or self.sme == "both":
            return None
        kept = CaptureRequest(self.model, **{name: getattr(self, name) for name in _TUNING_OPTIONS})
        return ["etstudio", "tune", *kept.command[2:]]

    def check(self) -> None:
        """Refuse options that would be ignored."""
        if self.is_config:
            self._refuse("a config, which sets its own", "vs", "threads", "cpu_affinity", "backend", "dtype")
        else:
            self._refuse("a single model: it is for a config", "only", "analysis_only")
            if not self.exports:
                self._refuse("a program, which is exported already", "backend", "dtype")
        if self.variant.precision not in (precisions := precisions_of(self.backend)):
            raise InputError(
                f"{self.backend} is exported as {' or '.join(precisions)}, not {self.variant.precision}."
            )
        self._check_place()
        if self.backend == "vulkan" and not self.runner:
            raise InputError(
                "The Python runtime has no Vulkan. Name an executor_runner built with "
                "-DEXECUTORCH_BUILD_VULKAN=ON with --runner."
            )
        if self.only_estimates:
            self._refuse("an Ethos-U and no --runner: it is estimated, not run", *_RUNNING_OPTIONS)
        if not self.is_of_hub:
            self._refuse("this model: it is for a Hugging Face one", *_HUB_OPTIONS)
        if self.prompt is not None:
            self._refuse("--prompt: give the text once", "samples")
        if self.generates_tokens:
            self._refuse("--prompt-tokens and --new-tokens, which make the inputs", "inputs")

    def _check_place(self) -> None:
        if self.serial:
            self._refuse("--serial: name the device once", "remote_device")
        if self.ssh is not None:
            self._refuse("--ssh: name the device once", "adb", "serial", "remote_device")
            if not _HOST.fullmatch(self.ssh):
                raise InputError(f"{self.ssh!r} is not a host. Give --ssh a name, or USER@NAME.")
        if self.runner:
            self._refuse("--runner: it is for the built-in runner", "builtin_runner", "sme")
        if self.sme == "both":
            self._refuse("--sme both, which is the comparison", "vs")
        if self.uses_builtin_runner and self.backend not in (None, "xnnpack", "portable"):
            raise InputError(
                f"the built-in runner has no {self.backend}. Export for xnnpack, or name an executor_runner "
                "built with that backend with --runner."
            )
        if self.uses_builtin_runner and not self.exports and not self.is_config:
            self._refuse("the built-in runner, which has its own kernels", "imports")

    def check_for_runner(self) -> None:
        self._refuse(
            "an executor_runner, only with the Python runtime or the built-in runner",
            "tensors",
            "prompt_tokens",
            "new_tokens",
        )
        if not self.exports:
            self._refuse("an executor_runner, which links its kernels", "imports")

    def _refuse(self, reason: str, *names: str) -> None:
        for field in fields(self):
            if field.name in names and getattr(self, field.name) != field.default:
                raise InputError(f"{_option(field.name)} does not go with {reason}.")


def precisions_of(backend: str | None) -> tuple[str, ...]:
    """The default first."""
    return ("int8",) if backend in ETHOS_U_TARGETS else ("fp32",) if backend == "openvino" else PRECISIONS


def module_of(model: str) -> tuple[Path, str] | None:
    """The file and function of "my_model.py:build", or None for a program."""
    match = None if hub_name(model) else _MODULE.fullmatch(model)
    return match and (Path(match[1]), match[2] or "build")


def hub_name(model: str) -> str | None:
    """ORG/NAME of "hf:ORG/NAME", or the absolute path of a folder that holds such a model."""
    name = model.removeprefix(HUB_PREFIX)
    if name and os.path.isfile(Path(name, "config.json")):  # noqa: PTH113  Path's raises for a long name.
        return str(Path(name).resolve())
    return name if name and name != model else None


def names_clusters(affinity: str) -> bool:
    """Such as "big" or "big+mid"."""
    return set(affinity.split("+")) <= set(CLUSTERS)


def check_affinity(text: str) -> None:
    if not (names_clusters(text) or _MASK.fullmatch(text)):
        raise InputError(
            f"{text!r} is not a CPU affinity mask or a cluster. Give {', '.join(CLUSTERS)}, "
            "or a mask in hexadecimal, such as 0x80."
        )


def _option(name: str) -> str:
    return {"imports": "--import", "labels": "--label"}.get(name, "--" + name.replace("_", "-"))
