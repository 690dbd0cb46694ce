"""Real inputs for a Hugging Face model, made by its own tokenizer or processor. Needs no etstudio."""

import itertools
import wave
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from messages import Refusal, first_line, tell

_DEFAULT_TOKENS, _DEFAULT_SECONDS = 128, 5
_LEAST_WORDS_A_PASSAGE = 100

Samples = list[dict[str, Any]]  # each one's tensors, by the name of the model's argument


@dataclass
class HubJob:
    name: str  # on the hub, or else a folder's absolute path
    built_in: str  # the folder of etstudio's own samples
    input_size: int | None = None
    prompt: str | None = None
    samples: tuple[str, ...] = ()
    trust_remote_code: bool = False
    prompt_tokens: int | None = None
    new_tokens: int = 0

    def files(self, built_in_pattern: str) -> list[Path]:
        return list(map(Path, self.samples)) or sorted(Path(self.built_in).glob(built_in_pattern))


def tokenizer_of(job: HubJob, folder: Path) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=job.trust_remote_code)
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # transformers makes one up from the config alone
        raise Refusal("it has no tokenizer. Save one beside it, or use FILE.py:FUNCTION.")
    return tokenizer


def text_samples(job: HubJob, folder: Path, config: Any) -> Samples:
    tokenizer = tokenizer_of(job, folder)
    most = min(tokenizer.model_max_length, getattr(config, "max_position_embeddings", None) or 2**31)
    if (job.input_size or 0) > most:
        raise Refusal(f"it takes at most {most} tokens. Ask for fewer.")
    own_length = len(tokenizer(job.prompt)["input_ids"]) if job.prompt else _DEFAULT_TOKENS
    tokens = job.input_size or min(own_length, most)
    if job.prompt and own_length > tokens:
        tell(note=f"the prompt is cut from {own_length} tokens to {tokens}.")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    options = {"max_length": tokens, "padding": "max_length", "truncation": True, "return_tensors": "pt"}
    return [dict(tokenizer(text, **options)) for text in texts_of(job, tokens)]


def texts_of(job: HubJob, tokens: int) -> list[str]:
    """Built-in ones are long enough to need no padding, and even ones share no passage with odd ones."""
    if job.prompt:
        return [job.prompt]
    lines = [line for file in job.files("*.txt") for line in _lines(file)]
    if job.samples:
        return lines
    count = tokens // _LEAST_WORDS_A_PASSAGE + 1
    return [" ".join(lines[(at + 2 * n) % len(lines)] for n in range(count)) for at in range(len(lines))]


def _lines(file: Path) -> list[str]:
    data = file.read_bytes()
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise Refusal(f"it takes text, and {file} is not UTF-8.") from error
    if lines := [line.strip() for line in text.splitlines() if line.strip()]:
        return lines
    raise Refusal(f"{file} is empty. Put one text on each line.")


def image_samples(job: HubJob, folder: Path, config: Any) -> Samples:
    # The name at the top of the package insists on torchvision, though the processors can do without.
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    pictures = list(_square_pictures(job))
    processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=job.trust_remote_code)
    batches = [processor(picture, return_tensors="pt")["pixel_values"] for picture in pictures]
    if size := job.input_size:
        batches = [torch.nn.functional.interpolate(b, size, mode="bilinear", antialias=True) for b in batches]
    return [{"pixel_values": batch.contiguous()} for batch in batches]


def _square_pictures(job: HubJob) -> Iterator[Any]:
    """Some processors keep a picture's proportions, and a program takes one shape."""
    from PIL import Image, ImageOps

    for file in job.files("*.jpg"):
        try:
            picture = ImageOps.exif_transpose(Image.open(file)).convert("RGB")
        except OSError as error:
            raise Refusal(f"it takes pictures, and {file} is not one ({first_line(error)}).") from error
        yield ImageOps.fit(picture, (min(picture.size),) * 2)


def speech_samples(job: HubJob, folder: Path, config: Any) -> Samples:
    extractor = transformers.AutoFeatureExtractor.from_pretrained(
        folder, trust_remote_code=job.trust_remote_code
    )
    rate, fixed_seconds = extractor.sampling_rate, getattr(extractor, "chunk_length", None)
    if fixed_seconds and job.input_size not in (None, fixed_seconds):
        raise Refusal(f"it always takes {fixed_seconds} seconds of sound. Leave out the input size.")
    length = (fixed_seconds or job.input_size or _DEFAULT_SECONDS) * rate
    sounds = (_sound(file, rate) for file in job.files("*.wav"))
    if job.samples:
        filled = [np.pad(sound[:length], (0, max(length - len(sound), 0))) for sound in sounds]
    else:
        filled = list(map(np.resize, sounds, itertools.repeat(length)))
    return [dict(extractor(sound, sampling_rate=rate, return_tensors="pt")) for sound in filled]


def _sound(file: Path, rate: int) -> Any:
    try:
        with wave.open(str(file)) as source:
            channels, width, own_rate, frames, *_ = source.getparams()
            if width != 2 or not frames:
                raise wave.Error
            sound = np.frombuffer(source.readframes(frames), "<i2").reshape(-1, channels).mean(1) / 2**15
    except (wave.Error, EOFError, ValueError) as error:
        raise Refusal(f"it takes sound, and {file} is not a 16-bit WAV file.") from error
    length = max(len(sound) * rate // own_rate, 2)
    return (np.fft.irfft(np.fft.rfft(sound), length) * length / len(sound)).astype(np.float32)
