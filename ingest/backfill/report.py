"""What a backfill says when it ends."""

import re
from collections import Counter
from collections.abc import Iterator

from ingest.records import Rejection
from shared.store.backfills import Counts

_POSITION = re.compile(r"(?<=\[)\d+(?=\])|(?<=byte )\d+|(?<=line )\d+")
_CAUSES = 20
_OTHER = "other causes"


class Causes(Counter[str]):
    """Rejections by cause. There are never more than a screenful of causes."""

    def add(self, rejection: Rejection) -> None:
        cause = _POSITION.sub("n", rejection.cause)
        self[cause if cause in self or len(self) < _CAUSES else _OTHER] += 1


def summary(counts: Counts, causes: Causes) -> Iterator[str]:
    yield (
        f"{counts.stored:,} chats stored with {counts.pairs:,} pairs, "
        f"{counts.unchanged:,} already there, {causes.total():,} rejected"
    )
    if counts.placeholders:
        kinds = sorted(counts.placeholders.items(), key=lambda kind: (-kind[1], kind[0]))
        yield f"placeholders: {', '.join(f'{kind} {count:,}' for kind, count in kinds)}"
    yield from (f"rejected {count:,}: {cause}" for cause, count in causes.most_common())
