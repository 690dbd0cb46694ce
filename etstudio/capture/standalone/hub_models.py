"""A Hugging Face model as something to export. Needs Python 3.10 and no etstudio."""

import inspect
import json
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from hub_decoders import decoder_subject, is_decoder
from hub_files import fetch_settings, fetch_weights
from hub_samples import HubJob, image_samples, speech_samples, text_samples
from messages import Refusal, first_line, tell
from recipe_steps import Build
from subjects import Subject

# By the name of the model's main input: what makes its samples, and what one is called.
_KINDS = {
    "input_ids": (text_samples, "text"),
    "pixel_values": (image_samples, "picture"),
    "input_features": (speech_samples, "recording"),
    "input_values": (speech_samples, "recording"),
}
_CURE = "Language models and text, image and speech encoders work by name. For others, use FILE.py:FUNCTION."


class Predictions(torch.nn.Module):  # type: ignore[misc]
    """Returns what the model's head predicts or, if it has none, its last hidden state."""

    def __init__(self, model: Any, options: dict[str, Any]) -> None:
        super().__init__()
        self.model, self.options = model, options

    def forward(self, **inputs: Any) -> Any:
        results = self.model(**inputs, **self.options, return_dict=True)
        return tuple(value for name, value in results.items() if "logits" in name or "pred_" in name) or (
            results[0],
        )


def load_encoder(
    name: str, architecture: str, inputs: dict[str, Any], options: dict[str, Any], **loading: Any
) -> Any:
    """`inputs` has the shape and type of each."""
    torch.manual_seed(0)  # for weights that the checkpoint lacks
    model = getattr(transformers, architecture).from_pretrained(name, dtype=torch.float32, **loading)
    model = model.get_encoder() if model.config.is_encoder_decoder and model.can_generate() else model
    model.config.use_cache = False
    example = {key: torch.ones(shape, dtype=getattr(torch, dtype)) for key, (shape, dtype) in inputs.items()}
    return Build(Predictions(model, options).eval(), ((), example))


def subject_of_hub(job: HubJob) -> Any:
    transformers.logging.disable_progress_bar()
    folder = fetch_settings(job.name, job.trust_remote_code)
    config = _config(job, folder)
    if is_decoder(job, config):
        return decoder_subject(job, folder, config, loading_options(job, folder))
    if job.prompt_tokens:
        raise Refusal("it generates no tokens. Give its input's length as the input size.")
    return _encoder(job, folder, config)


def loading_options(job: HubJob, folder: Path) -> dict[str, Any]:
    """What `from_pretrained` needs, beside the name, to load these very files."""
    pinned = {} if folder == Path(job.name) else {"revision": folder.name}
    return pinned | {"trust_remote_code": job.trust_remote_code}


def _config(job: HubJob, folder: Path) -> Any:
    try:
        settings = dict(json.loads((folder / "config.json").read_bytes()))
    except (ValueError, TypeError) as error:
        raise Refusal(f"its config.json is damaged ({first_line(error)}).") from error
    kind = settings.get("model_type")
    if kind not in transformers.CONFIG_MAPPING:
        if "auto_map" not in settings:
            raise Refusal(
                f"transformers {transformers.__version__} does not know its architecture "
                f"({kind or 'unnamed'}). Upgrade transformers, or use FILE.py:FUNCTION."
            )
        if not job.trust_remote_code:
            raise Refusal("it needs to run code of its own. If you trust that, add --trust-remote-code.")
    return transformers.AutoConfig.from_pretrained(folder, trust_remote_code=job.trust_remote_code)


def _encoder(job: HubJob, folder: Path, config: Any) -> Any:
    architecture, model_class = _architecture(job, folder, config)
    main_input = model_class.main_input_name
    generates = model_class.can_generate() and not config.is_encoder_decoder
    is_mixed = {"input_ids", "pixel_values"} <= inspect.signature(model_class.forward).parameters.keys()
    if main_input not in _KINDS or generates or is_mixed:
        raise Refusal(f"{model_class.__name__} is not supported. {_CURE}")
    make_samples, noun = _KINDS[main_input]
    if job.prompt and noun != "text":
        raise Refusal(f"it takes a {noun}, not a prompt. Give it sample files instead.")
    try:
        samples = make_samples(job, folder, config)
    except (OSError, ValueError) as error:
        raise Refusal(f"its tokenizer or processor cannot be used: {first_line(error)}.") from error
    taken = inspect.signature(model_class.forward).parameters
    example = {key: tensor for key, tensor in samples[0].items() if key in taken}
    resizes = job.input_size and "interpolate_pos_encoding" in taken
    fetch_weights(job.name, folder)
    tell(step="loading")
    loader = partial(
        load_encoder,
        name=job.name,
        architecture=architecture,
        inputs={key: (list(t.shape), str(t.dtype).removeprefix("torch.")) for key, t in example.items()},
        options={"interpolate_pos_encoding": True} if resizes else {},
        **loading_options(job, folder),
    )
    build = loader(name=str(folder))
    build.inputs = (), example
    if config.is_encoder_decoder and model_class.can_generate():
        tell(note="taking its encoder alone.")
    origin = "given" if job.samples or job.prompt else "built-in"
    text = f"{len(samples)} {origin} {noun}{'s' * (len(samples) > 1)}"
    return Subject(build, loader, [[sample[key] for key in example] for sample in samples], text)


def _architecture(job: HubJob, folder: Path, config: Any) -> tuple[str, Any]:
    """The name to load it by, and its class. A head that is only for pretraining is left off."""
    named = next(iter(config.architectures or []), "")
    if job.trust_remote_code and (own := getattr(config, "auto_map", {}).get("AutoModel")):
        return "AutoModel", transformers.dynamic_module_utils.get_class_from_dynamic_module(own, folder)
    if hasattr(transformers, named) and not named.endswith(("ForMaskedLM", "ForPreTraining")):
        return named, getattr(transformers, named)
    if type(config) not in transformers.MODEL_MAPPING:
        raise Refusal(f"{named or config.model_type} is not supported. {_CURE}")
    base = transformers.MODEL_MAPPING[type(config)]
    return "AutoModel", base[0] if isinstance(base, tuple) else base
