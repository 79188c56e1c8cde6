"""Distil a multilingual sentence model into one short vector for each common word.

    word_vectors.py OUT.vec

Translations of a word land close together, so the LSTM can carry what it learns in one
language over to the others. The output is in fastText's text format.
"""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer
from wordfreq import top_n_list

Array = NDArray[np.float32]

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LAYERS, HEADS, DIMENSIONS, BATCH = 12, 12, 64, 512
WORDS_BY_LANGUAGE = (
    {"en": 22000, "de": 12000, "pt": 9000, "es": 7000, "fr": 7000, "it": 6000, "nl": 6000}
    | dict.fromkeys(["ja", "zh", "ru", "pl"], 4000)
    | dict.fromkeys(["tr", "sv", "cs", "da", "ko"], 2500)
    | dict.fromkeys(["nb", "fi", "ro", "hu", "id", "uk", "el", "ar", "he"], 1200)
)
UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
ROOT = Path(__file__).resolve().parent.parent


def vocabulary() -> list[str]:
    """Commonest first, because Weir keeps the first of several words that it reads alike."""
    ranked = [
        (rank / count, word)
        for language, count in WORDS_BY_LANGUAGE.items()
        for rank, word in enumerate(top_n_list(language, count))
    ]
    words = [word for _, word in sorted(ranked) if word.isalpha()]
    for path in [ROOT / "tables/phrases.txt", *sorted(ROOT.glob("training/texts/*.toml"))]:
        words += re.findall(r"[^\W\d_]+", path.read_text().lower())
    # Weir reads these scripts in pairs of characters.
    words = [word for word in words if len(word) == 2 or not UNSPACED.search(word)]
    return list(dict.fromkeys(["0", *words]))


class Encoder:
    """The model's forward pass (BERT with mean pooling), so that PyTorch is not needed."""

    def __init__(self) -> None:
        self.weights: dict[str, Array] = load_file(hf_hub_download(MODEL, "model.safetensors"))

    def dense(self, x: Array, name: str) -> Array:
        flat = x.reshape(-1, x.shape[-1]) @ self.weights[f"{name}.weight"].T
        return (flat + self.weights[f"{name}.bias"]).reshape(*x.shape[:-1], -1)

    def normalise(self, x: Array, name: str) -> Array:
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-12)
        scale, shift = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        normalised: Array = x * scale + shift
        return normalised

    def attend(self, x: Array, name: str) -> Array:
        query, key, value = (
            self.dense(x, f"{name}.self.{part}").reshape(*x.shape[:2], HEADS, -1).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = (shares / shares.sum(-1, keepdims=True) @ value).swapaxes(1, 2).reshape(x.shape)
        return self.normalise(x + self.dense(mixed, f"{name}.output.dense"), f"{name}.output")

    def encode(self, ids: list[list[int]]) -> Array:
        x = self.weights["embeddings.word_embeddings.weight"][np.array(ids)]
        x += self.weights["embeddings.position_embeddings.weight"][: x.shape[1]]
        x += self.weights["embeddings.token_type_embeddings.weight"][0]
        x = self.normalise(x, "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
            x = self.attend(x, f"{layer}.attention")
            wide = self.dense(x, f"{layer}.intermediate.dense")
            gelu = 0.5 * wide * (1 + np.tanh(0.7978846 * wide * (1 + 0.044715 * wide * wide)))
            x = self.normalise(x + self.dense(gelu, f"{layer}.output.dense"), f"{layer}.output")
        pooled: Array = x.mean(axis=1)
        return pooled


def embed(words: list[str]) -> Array:
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    ids = [encoding.ids for encoding in tokenizer.encode_batch(words)]
    rows_by_length = defaultdict(list)
    for row, pieces in enumerate(ids):
        rows_by_length[len(pieces)].append(row)
    encoder, vectors = Encoder(), np.zeros((len(words), 384), np.float32)
    for rows in rows_by_length.values():
        for start in range(0, len(rows), BATCH):
            batch = rows[start : start + BATCH]
            vectors[batch] = encoder.encode([ids[row] for row in batch])
    return vectors


def shorten(vectors: Array) -> Array:
    centred = vectors - vectors.mean(axis=0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    short: Array = centred @ axes[:, : -DIMENSIONS - 1 : -1]
    return short


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    words = vocabulary()
    lines = (
        " ".join([word, *(f"{value:.3f}" for value in vector)])
        for word, vector in zip(words, shorten(embed(words)), strict=True)
    )
    Path(sys.argv[1]).write_text("\n".join([f"{len(words)} {DIMENSIONS}", *lines, ""]))


if __name__ == "__main__":
    main()
