"""What a `recommend` request does to its dialog, before the recommender makes its move."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from ingest.shopping.options import answer, picks
from ingest.shopping.understanding import Mentions, understand
from shared.errors import ExpiredError, InvalidInputError, StaleTurnError
from shared.messages import Recommend
from shared.shopping import TURNS, Clue, Dialog
from shared.shopping.prices import Range

_CHEAPER = re.compile(r"\b(?:cheaper|less expensive|too (?:expensive|pricey|dear|much))\b", re.IGNORECASE)


def hear(request: Recommend, dialog: Dialog, mentions: Mentions, listed_prices: Sequence[float] = ()) -> bool:
    """Take in what the shopper said, and return whether they accepted an item. A refusal changes nothing."""
    _check_turn(request, dialog)
    if dialog.turn >= TURNS or dialog.ended or request.accepted is not None:
        return request.accepted is not None
    if request.rejected is not None:
        # Any other id is the client's own text, which is not ours to keep.
        rejected = {str(item) for item in request.rejected}
        dialog.rejected += [item for item in dialog.shown if item in rejected and item not in dialog.rejected]
        clue = Clue(dialog.question)
    elif request.text is not None:
        if dialog.listed and picks(request.text, len(dialog.listed)):
            return True
        clue = understand(request.text, dialog.question, mentions)
        if listed_prices and not clue.budget and _CHEAPER.search(request.text):
            clue = replace(clue, budget=Range(0, max(min(listed_prices) - 0.01, 0)))
    elif request.selected is not None:
        clue = answer(dialog.question, _places(request.selected, dialog))
    else:
        clue = Clue(dialog.question, unsure=True)
    if request.rejected is None and not clue.volunteers:
        dialog.rejected += dialog.listed  # "None of these", or "more": the same list again would be no answer.
    if clue.asked or clue.volunteers or not dialog.turn:
        dialog.clues.append(clue)
    return False


def _check_turn(request: Recommend, dialog: Dialog) -> None:
    if not dialog.turn and (request.text is None or request.turn):
        raise ExpiredError("this dialog has expired or never began; open one with `text` and no `turn`")
    if request.turn is not None and request.turn < dialog.turn:
        raise StaleTurnError(f"this answers turn {request.turn}, but the dialog is at turn {dialog.turn}")
    if request.turn is not None and request.turn > dialog.turn:
        raise InvalidInputError(f"turn is {request.turn}, but the dialog has only reached turn {dialog.turn}")


def _places(selected: tuple[str, ...], dialog: Dialog) -> list[int]:
    labels = [label.casefold() for label in dialog.question.labels] if dialog.question else []
    try:
        return sorted({labels.index(option.strip().casefold()) for option in selected})
    except ValueError:
        raise InvalidInputError("selected must hold only options of the last question; send others as `text`") from None
