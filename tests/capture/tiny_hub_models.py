"""Saves tiny Hugging Face models of each kind into the folder named. It runs in the capture environment."""

import sys
from pathlib import Path

import torch
import transformers as hf

root = Path(sys.argv[1])
torch.manual_seed(0)
sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}

words = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "the",
    "a",
    "and",
    "of",
    "to",
    "in",
    "is",
    "it",
    ",",
    ".",
]
hf.BertForMaskedLM(hf.BertConfig(vocab_size=len(words), **sizes)).save_pretrained(root / "text")
hf.BertTokenizer(vocab={word: at for at, word in enumerate(words)}).save_pretrained(root / "text")

config = hf.LlamaConfig(vocab_size=len(words), num_key_value_heads=1, max_position_embeddings=128, **sizes)
hf.LlamaForCausalLM(config).save_pretrained(root / "causal")
hf.BertTokenizer(vocab={word: at for at, word in enumerate(words)}).save_pretrained(root / "causal")

config = hf.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1], num_labels=5)
hf.ResNetForImageClassification(config).save_pretrained(root / "image")
hf.ConvNextImageProcessorPil(size={"shortest_edge": 32}).save_pretrained(root / "image")

layers = {
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
}
config = hf.WhisperConfig(
    d_model=32, encoder_ffn_dim=32, decoder_ffn_dim=32, max_source_positions=50, **layers
)
hf.WhisperForConditionalGeneration(config).save_pretrained(root / "speech")
hf.WhisperFeatureExtractor(chunk_length=1).save_pretrained(root / "speech")
