"""Comparing a suggestion with what the agent said."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import sacrebleu

from shared.chat import Anonymized, Chat, spoken
from workers.encoder import Encoder
from workers.ranker.meaning import Meanings

_SAME_BLEU = 20
_CORPUS_CHATS = 200
"""Enough to show what all of a shop's messages have in common, and quick to encode."""

_BLEU = sacrebleu.BLEU(effective_order=True, lowercase=True)


@dataclass(frozen=True)
class Judge:
    same: Callable[[Sequence[Anonymized], Sequence[Anonymized]], Iterable[bool]]
    """For each suggestion and real reply, whether the one says what the other does."""
    rule: str
    """Ends the sentence "A suggestion is right if"."""


def bleu(suggestion: str, real: str) -> float:
    return _BLEU.sentence_score(suggestion, [real]).score


def judge_for(encoder: Encoder | None, chats: Sequence[Chat]) -> Judge:
    """By meaning, as in calibration; or by shared words, for a ranker that has no encoder."""
    if encoder is None:
        return Judge(
            lambda suggestions, reals: [score >= _SAME_BLEU for score in map(bleu, suggestions, reals)],
            f"its sentence BLEU against the agent's real reply is at least {_SAME_BLEU}",
        )
    sample = random.Random(0).sample(chats, min(len(chats), _CORPUS_CHATS))
    texts = list(dict.fromkeys(message.text for chat in sample for message in spoken(chat.messages)))
    return Judge(
        Meanings.of_corpus(encoder, texts).same, "the encoder finds it close in meaning to the agent's real reply"
    )
