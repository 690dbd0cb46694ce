"""Drives a program with a key-value cache: a prefill, then single tokens at rising positions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from etstudio.capture.inputs import Feed, InputTensor, call_of, positions
from etstudio.readers.method_interface import MethodInterface, TensorSpec
from etstudio.util.errors import InputError
from etstudio.util.units import count_text


def takes_tokens(method: MethodInterface) -> bool:
    """Token ids by batch, and where in the cache they go."""
    specs = method.tensors
    are_integers = all(spec.dtype in ("i32", "i64") for spec in specs)
    return are_integers and [len(spec.sizes) for spec in specs] in ([2, 1], [2, 0])


def declares_cache(methods: dict[str, MethodInterface], method: MethodInterface) -> bool:
    return takes_tokens(method) and bool(_constant(methods, "use_kv_cache"))


def token_feed(
    methods: dict[str, MethodInterface],
    method: MethodInterface,
    prompt_tokens: int,
    new_tokens: int,
    text: NDArray[Any] | None = None,
) -> Feed:
    """The ids are those of `text`, again and again, or else seeded ones."""
    if not takes_tokens(method):
        taken = ", ".join(spec.text() for spec in method.tensors)
        raise InputError(
            f"{method.name} takes {taken or 'no tensors'}, not token ids and a cache position. "
            "Export with a key-value cache, or leave out --prompt-tokens and --new-tokens."
        )
    tokens, position = method.tensors
    context = _constant(methods, "get_max_context_len") or _constant(methods, "get_max_seq_len")
    if context and prompt_tokens + new_tokens > context:
        raise InputError(
            f"{prompt_tokens} + {new_tokens} tokens do not fit a context of {context}. Ask for fewer."
        )
    prefill = _prefill_sizes(tokens, prompt_tokens, new_tokens)
    vocabulary = _constant(methods, "get_vocab_size") or 2
    random, first, calls = np.random.default_rng(0), 0, []
    for size in prefill + [1] * new_tokens:
        if text is None:
            ids = InputTensor(tokens, random.integers(0, vocabulary, (tokens.sizes[0], size)))
        else:
            ids = InputTensor(tokens, text.take(range(first, first + size), axis=1, mode="wrap"))
        calls.append(call_of(method, [ids, InputTensor(position, positions(position, first, size))]))
        first += size
    note = f"a prefill of {count_text(prompt_tokens, 'token')}"
    if len(prefill) > 1:
        note += f" in {len(prefill)} calls, as the method takes at most {tokens.sizes[1]}"
    return Feed(
        calls, notes=[f"{note}, then {count_text(new_tokens, 'single token')}."], prompt_pieces=tuple(prefill)
    )


def _prefill_sizes(tokens: TensorSpec, prompt_tokens: int, new_tokens: int) -> list[int]:
    most = max(tokens.sizes[1], 1)
    if not tokens.is_dynamic and most > 1 and (new_tokens or prompt_tokens % most):
        raise InputError(
            f"the method takes exactly {most} tokens a call. Export it with a dynamic length, "
            f"or give --prompt-tokens {most} --new-tokens 0."
        )
    return [min(most, prompt_tokens - first) for first in range(0, prompt_tokens, most)]


def _constant(methods: dict[str, MethodInterface], name: str) -> int:
    """0 if the program does not say."""
    return int(methods[name].constant or 0) if name in methods else 0
