"""The ways to export one model: a precision, and any rewrites on top of it."""

from dataclasses import dataclass

from etstudio.util.errors import InputError

PRECISIONS = ("fp32", "fp16", "int8", "int8-dynamic", "8da4w")
REWRITES = ("no-guard", "channels-last", "embeddings")


@dataclass(frozen=True)
class Variant:
    precision: str = PRECISIONS[0]
    rewrites: tuple[str, ...] = ()  # in the order of REWRITES
    keep_float: tuple[str, ...] = ()  # the modules that are not quantized

    @classmethod
    def named(cls, name: str, default_precision: str = PRECISIONS[0]) -> "Variant":
        """Such as "int8-dynamic+no-guard"."""
        parts = [part.strip().lower() for part in name.split("+") if name]
        precisions = [part for part in parts if part not in REWRITES]
        if len(precisions) > 1 or not set(precisions) <= set(PRECISIONS):
            raise InputError(
                f"{name!r} is not a variant. Join one of {', '.join(PRECISIONS)} "
                f"and any of {', '.join(REWRITES)} with +."
            )
        return cls(
            [*precisions, default_precision][0], tuple(rewrite for rewrite in REWRITES if rewrite in parts)
        )

    @property
    def name(self) -> str:
        kept = [f"{len(self.keep_float)}-float"] if self.keep_float else []
        return "+".join([self.precision, *self.rewrites, *kept])
