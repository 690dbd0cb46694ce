"""The segments of a .pte or a .ptd, and digests of the few weights in them that may be stored twice."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator

from etstudio.model.dtypes import tensor_bytes
from etstudio.model.program import Plan
from etstudio.model.storage import Span, Storage
from etstudio.readers.files import few_bytes
from etstudio.readers.flatbuffer import Buffer, Tables, damaged

WHOLLY_DIGESTED_BYTES = 2**20  # A larger weight is sampled.

_SMALLEST_DIGESTED_BYTES = 2**12
_MOST_PROBED = 256
_ALWAYS_DIGESTED = 4  # The largest, whose equal may lie in another file.
_PROBE_BYTES = 64
_SAMPLES, _SAMPLE_BYTES = 16, 2**12


def segment_spans(segments: Tables, base: int) -> list[Span]:
    offsets, sizes = segments.scalar(0, "<u8").tolist(), segments.scalar(1, "<u8").tolist()
    return [Span(base + offset if size else 0, size) for offset, size in zip(offsets, sizes, strict=True)]


def named_spans(entries: Tables, segments: list[Span]) -> dict[str, Span]:
    indices = entries.scalar(1, "<u4").tolist()
    if max(indices, default=-1) >= len(segments):
        raise damaged()
    return {key: segments[index] for key, index in zip(entries.strings(0), indices, strict=True)}


def weight_spans(plans: Iterable[Plan], storage: Storage) -> Iterator[Span]:
    """Of all that a .pte holds, with repeats."""
    yield from storage.named.values()
    for plan in plans:
        values, starts = plan.values, storage.constant_starts
        is_weight = (
            (values.constant > 0) & (values.constant < len(starts)) & (values.arena < 0) & ~values.external
        )
        if is_weight.any():
            sizes = tensor_bytes(values.dtype, values.sizes)[is_weight].tolist()
            yield from map(Span, map(starts.__getitem__, values.constant[is_weight].tolist()), sizes)
        for delegate in plan.delegates:
            yield from (Span(own.start, own.nbytes) for own in delegate.weights if not own.key)


def weight_digests(data: Buffer, weights: Iterable[Span]) -> dict[Span, int]:
    """A few bytes tell most weights apart, so a large file opens with next to none of it read."""
    large = {span for span in weights if span.nbytes >= _SMALLEST_DIGESTED_BYTES and span.end <= len(data)}
    ordered = sorted(large, key=lambda span: (-span.nbytes, span.start))
    sizes = Counter(span.nbytes for span in large)
    rivals = [span for span in ordered if sizes[span.nbytes] > 1][:_MOST_PROBED]
    probes = {span: (span.nbytes, _probe(data, span)) for span in rivals}
    counts = Counter(probes.values())
    chosen = {*ordered[:_ALWAYS_DIGESTED], *(span for span, probe in probes.items() if counts[probe] > 1)}
    return {span: _digest(data, span) for span in sorted(chosen)}


def _probe(data: Buffer, span: Span) -> bytes:
    return few_bytes(data, span.start + span.nbytes // 2, _PROBE_BYTES)


def _digest(data: Buffer, span: Span) -> int:
    if span.nbytes <= WHOLLY_DIGESTED_BYTES:
        return zlib.crc32(few_bytes(data, *span))
    reach = span.nbytes - _SAMPLE_BYTES
    starts = (span.start + reach * sample // (_SAMPLES - 1) for sample in range(_SAMPLES))
    return zlib.crc32(b"".join(few_bytes(data, start, _SAMPLE_BYTES) for start in starts))
