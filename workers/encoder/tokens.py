"""Text into token ids."""

from collections.abc import Sequence

import tokenizers

from shared.placeholders import PLACEHOLDER

_CHARACTERS_PER_TOKEN = 10
_PARALLEL_FROM = 8
"""Fewer texts are done before other threads would have woken."""


class Tokenizer:
    def __init__(self, definition: bytes, max_tokens: int, parallel: bool) -> None:
        self._tokenizer = tokenizers.Tokenizer.from_buffer(definition)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(max_tokens)
        self._max_characters = max_tokens * _CHARACTERS_PER_TOKEN
        self._parallel = parallel

    def __call__(self, texts: Sequence[str]) -> list[list[int]]:
        """At least one id for each text."""
        plain = [_plain(text[: self._max_characters]) for text in texts]
        if self._parallel and len(plain) >= _PARALLEL_FROM:
            encodings = self._tokenizer.encode_batch_fast(plain)
        else:
            encodings = [self._tokenizer.encode(text) for text in plain]
        return [encoding.ids or [0] for encoding in encodings]


def _plain(text: str) -> str:
    """Placeholders as the words that the encoder knows."""
    return PLACEHOLDER.sub(lambda found: found[1].replace("_", " ").lower(), text) if "<" in text else text
