"""A Hugging Face causal language model, with a key-value cache. Needs Python 3.10 and no etstudio."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from hub_files import fetch_weights
from hub_samples import HubJob, texts_of, tokenizer_of
from messages import Refusal, first_line, tell
from recipe_steps import Build
from subjects import Subject
from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

_DEFAULT_PROMPT_TOKENS, _DEFAULT_CONTEXT = 64, 256
_EXCERPTS, _EXCERPT_TOKENS = 64, 32


class CachedDecoder(TorchExportableModuleWithStaticCache):  # type: ignore[misc]
    """Takes tokens and the position of the first, and returns the logits of the token that follows them."""

    def forward(self, input_ids: Any, cache_position: Any) -> Any:
        # An export, a copy and a cast each replace the buffers, and the cache would keep the old ones.
        for at, layer in enumerate(self.static_cache.layers):
            layer.keys, layer.values = getattr(self, f"key_cache_{at}"), getattr(self, f"value_cache_{at}")
            layer.cumulative_length = getattr(self, f"cumulative_length_{at}")
        return super().forward(input_ids=input_ids, cache_position=cache_position)


def last_token(_head: Any, inputs: Any) -> Any:
    return inputs[0][:, -1:]


def load_decoder(name: str, context: int, **loading: Any) -> Any:
    torch.manual_seed(0)  # for weights that the checkpoint lacks
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, **loading)
    model.generation_config.use_cache, model.generation_config.cache_implementation = True, "static"
    model.get_output_embeddings().register_forward_pre_hook(last_token)
    example = {"input_ids": torch.ones((1, 2), dtype=torch.long), "cache_position": torch.tensor([0])}
    shapes = {"input_ids": {1: torch.export.Dim("tokens", max=context - 1)}, "cache_position": None}
    constants = {
        "use_kv_cache": True,
        "get_max_seq_len": context - 1,
        "get_max_context_len": context,
        "get_vocab_size": model.config.get_text_config().vocab_size,
    }
    decoder = CachedDecoder(model, batch_size=1, max_cache_len=context)
    return Build(decoder.eval(), ((), example), shapes, constants)


def is_decoder(job: HubJob, config: Any) -> bool:
    """Some encoders can be loaded as decoders too, so the saved architecture decides."""
    if job.trust_remote_code and "AutoModelForCausalLM" in getattr(config, "auto_map", {}):
        return True
    if config.is_encoder_decoder or type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return False
    return transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(config)].__name__ in (config.architectures or [])


def decoder_subject(job: HubJob, folder: Path, config: Any, loading: dict[str, Any]) -> Any:
    tokenizer = tokenizer_of(job, folder)
    wanted = job.prompt_tokens or _DEFAULT_PROMPT_TOKENS
    texts = [tokenizer(text, verbose=False)["input_ids"] for text in texts_of(job, wanted)]
    is_given = bool(job.prompt or job.samples)
    tokens = job.prompt_tokens or (len(texts[0]) if is_given else _DEFAULT_PROMPT_TOKENS)
    if is_given and len(texts[0]) != tokens:
        change = "cut" if len(texts[0]) > tokens else "repeated"
        tell(note=f"the prompt is {change} from {len(texts[0])} tokens to {tokens}.")
    if min(map(len, texts)) < 2:
        raise Refusal("a prompt needs at least 2 tokens. Give a longer text.")
    context = _context(job, config.get_text_config(), tokens)
    fetch_weights(job.name, folder)
    tell(step="loading")
    loader = partial(load_decoder, name=job.name, context=context, **loading)
    start = torch.tensor([0])
    # A size of 1 would be exported as fixed.
    example = {"input_ids": torch.tensor([(texts[0] * tokens)[: max(tokens, 2)]]), "cache_position": start}
    try:
        build = loader(name=str(folder))
        with torch.no_grad():
            build.model(**example)
    except (AssertionError, AttributeError, TypeError, ValueError) as error:
        raise Refusal(
            f"transformers cannot give it a key-value cache of a fixed size ({first_line(error)}). "
            "Use FILE.py:FUNCTION."
        ) from error
    build.inputs = (), example
    samples = [[torch.tensor([ids]), start] for ids in _excerpts(texts, context - 1)]
    origin = f"{len(texts)} {'given' if is_given else 'built-in'} text{'s' * (len(texts) > 1)}"
    return Subject(build, loader, samples, f"excerpts of {origin}")


def _context(job: HubJob, config: Any, prompt_tokens: int) -> int:
    """Attention works through the whole cache in every step, so it is no longer than it has to be."""
    most, needed = getattr(config, "max_position_embeddings", None) or 2**31, prompt_tokens + job.new_tokens
    window = getattr(config, "sliding_window", None) if getattr(config, "use_sliding_window", True) else None
    most = min(most, window or most)
    context = job.input_size or min(max(_DEFAULT_CONTEXT, needed + 1), most)
    if context > most:
        raise Refusal(f"its context holds at most {most} tokens. Ask for fewer.")
    if max(needed, prompt_tokens + 1, 4) > context:
        raise Refusal(
            f"{prompt_tokens} + {job.new_tokens} tokens do not fit a context of {context}. Ask for fewer."
        )
    return int(context)


def _excerpts(texts: list[list[int]], most: int) -> list[list[int]]:
    """Of one length. Each asks for one next token, and the texts take turns."""
    length = max(min(_EXCERPT_TOKENS, most, min(map(len, texts)) // 2), 2)
    turns = max(_EXCERPTS // len(texts), 1)
    found = (
        tuple(ids[(len(ids) - length) * turn // turns :][:length])
        for turn in range(turns)
        for ids in texts[:_EXCERPTS]
    )
    return list(map(list, dict.fromkeys(found)))
