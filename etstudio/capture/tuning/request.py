"""What to tune, as the user asked for it on the command line or in the window."""

from dataclasses import dataclass
from pathlib import Path

from etstudio.capture.models import check_model_exists, model_stem
from etstudio.capture.request import CaptureRequest, module_of
from etstudio.capture.variants import Variant
from etstudio.comparison.ranking import MIN_COSINE
from etstudio.util.errors import InputError


@dataclass(frozen=True)
class TuneRequest:
    capture: CaptureRequest  # the model, the folder, and where and how to run
    variants: tuple[str, ...] = ()  # none leaves the choice to etstudio
    data: Path | None = None
    min_cosine: float = MIN_COSINE

    @property
    def named_variants(self) -> list[Variant]:
        """After fp32, which is always the baseline."""
        return list(dict.fromkeys([Variant(), *map(Variant.named, self.variants)]))

    @property
    def command(self) -> list[str]:
        words = ["etstudio", "tune", *self.capture.command[2:], "--min-cosine", str(self.min_cosine)]
        words += ["--variants", ",".join(self.variants)] if self.variants else []
        return words + (["--data", str(self.data)] if self.data else [])

    def default_folder(self, parent: Path = Path("tuned")) -> Path:
        """The same each time, so that its exports are used again."""
        module = module_of(self.capture.model)
        function = f"-{module[1]}" if module and module[1] != "build" else ""
        return parent / (model_stem(self.capture.model) + function)

    def check(self) -> None:
        model = self.capture.model
        if not self.capture.exports:
            raise InputError(
                f"{model}: only a model that is still to be exported can be tuned. "
                "Name FILE.py:FUNCTION, hf:ORG/NAME or a Hugging Face model's folder."
            )
        check_model_exists(model)
        for name in self.variants:
            Variant.named(name)
        if self.data and not self.data.is_file():
            raise InputError(f"{self.data}: no such file. Write the examples with numpy.savez.")
