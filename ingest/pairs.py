"""Context-response pairs, as in section 4 of Majumder et al., "Automated Assistance in E-commerce"."""

import re
from collections.abc import Sequence

from shared.chat import Message, Pair, Role, merged, turns, words
from shared.lexicon import word_set

MIN_WORDS = 4

_PLEASANTRIES = re.compile(
    r"""\b(?:
        how\ (?:can|may|might|could)\ (?:i|we)\ (?:help|assist|be\ of\ \w+) | what\ can\ (?:i|we)\ (?:do|help)
      | (?:thanks|thank\ you)\ for\ (?:contacting|choosing|shopping|calling|chatting|reaching\ out)(?:\ \S+){0,2}
      | welcome\ to(?:\ \S+){1,2} | my\ name\ is | this\ is\ agent_name
      | (?:anything|something)\ (?:else|more) | that(?:'s|s|\ is|\ will\ be|'ll\ be)\ (?:all|it|everything)
      | (?:have|enjoy)\ (?:a|an|your|the\ rest\ of\ your)(?:\ \w+)?\ (?:day|night|evening|afternoon|weekend|one)
      | how\ are\ you(?:\ doing)? | no\ (?:problem|worries) | take\ care | (?:happy|glad)\ (?:to|i\ could)\ help
    )\b""",
    re.VERBOSE,
)
_COURTESIES = word_set("""
    hi hello hey good morning afternoon evening bye goodbye thanks thank ok okay alright great perfect awesome
    wonderful welcome pleasure cheers sir madam ma'am name agent_name
""")
_GLUE = word_set("""
    a again and are as assist be can could do else for help i i'm is it may me much my need no of oh so that the
    there to today too us very we well will with yes you you're your
""")


def build_pairs(messages: Sequence[Message]) -> list[Pair]:
    """A pair for each agent turn that answers a customer, if both sides have said four words of substance."""
    pairs, context_words, customer_spoke = [], 0, False
    for start, turn in turns(messages):
        substance = [message for message in turn if not is_chit_chat(message.text)]
        if not substance:
            continue
        said = merged(substance)
        length = len(words(said.text))
        if said.role is Role.AGENT and customer_spoke and min(context_words, length) >= MIN_WORDS:
            pairs.append(Pair(start, said.text))
        context_words += length
        customer_spoke |= said.role is Role.CUSTOMER
    return pairs


def is_chit_chat(text: str) -> bool:
    """Whether a message is greetings, thanks and farewells, and nothing else."""
    rest, pleasantries = _PLEASANTRIES.subn("", " ".join(word.strip("<>") for word in words(text)))
    others = set(rest.split()) - _GLUE
    return others <= _COURTESIES and bool(pleasantries or others or not rest)
