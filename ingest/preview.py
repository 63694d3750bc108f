"""A chat as `cuecard anonymize` prints it: in the format that `cuecard ingest` reads."""

from typing import Any

import msgspec

from ingest.anonymizer import Anonymizer
from ingest.anonymizer.memory import Memory
from ingest.anonymizer.metadata import mask_label
from ingest.records import RawChat


def anonymized_line(chat: RawChat, anonymizer: Anonymizer, with_spans: bool) -> bytes:
    """It keeps the chat's id and labels. `names`, `user_id` and unknown fields are left out."""
    messages, memory = [], Memory()
    for result in anonymizer.mask(chat.messages, chat.names, memory, chat.agent_names):
        message = _given(
            role=result.source.role, text=result.message.text, seq=result.source.seq, sent_at=result.source.sent_at
        )
        if with_spans:
            message["spans"] = [{"start": s.start, "end": s.end, "kind": s.kind.lower()} for s in result.spans]
        messages.append(message)
    labels = {"issue_type": chat.issue_type, "sub_issue_type": chat.sub_issue_type}
    labels |= {name: mask_label(label, memory) for name, label in labels.items() if isinstance(label, str)}
    return msgspec.json.encode(_given(id=chat.id, **labels, messages=messages))


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
