"""Training a recommender on an installation's catalogue, less the purchases left for `cuecard evaluate`."""

import random
from collections.abc import Callable

import msgspec

from shared.bundle import Bundle
from shared.chat import Anonymized
from shared.store.catalog import Catalog
from workers.encoder import Encoder
from workers.models import PAPER
from workers.recommender import method as methods
from workers.recommender import training

_HELD_OUT = "held_out.json"
_SHARE = 10
_MOST = 1000
_FEWEST_PURCHASES = 200


def train_recommender(catalog: Catalog, method: str, encoder: Callable[[], Encoder]) -> tuple[dict[str, bytes], str]:
    """Its files, and what it learned from in words. Only the paper's method needs the encoder, for its GloVe."""
    products, purchases, revision = catalog.load()
    count = min(len(purchases) // _SHARE, _MOST) if len(purchases) >= _FEWEST_PURCHASES else 0
    spared = set(random.Random(0).sample(list(purchases), count))
    learned = [purchase for number, purchase in purchases.items() if number not in spared]
    if method == PAPER:
        text_encoder = encoder()
        files = training.train(
            products,
            learned,
            methods.PAPER,
            revision,
            lambda words: text_encoder.encode_corpus(list(map(Anonymized, words)), "Encoding words"),
        )
    else:
        files = training.train(products, learned, methods.DEFAULT, revision)
    source = f"{len(products):,} items and {len(learned):,} of {len(purchases):,} purchases"
    return files | {_HELD_OUT: msgspec.json.encode(sorted(spared))}, source


def held_out(bundle: Bundle) -> list[int]:
    """The numbers of the purchases that this model was not shown."""
    return msgspec.json.decode(bundle[_HELD_OUT], type=list[int])
