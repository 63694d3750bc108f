"""The sample shop's catalogue, and ways to talk to a recommender."""

import itertools
import json

import msgspec

from shared.jobs import Stage
from shared.shopping import Purchase
from shared.shopping.aspects import aspects
from workers import sample_shop
from workers.recommender.arrangement import arrange
from workers.recommender.method import DEFAULT
from workers.recommender.model import Recommender
from workers.sample_shop.catalog import purchases

PRODUCTS = {item.id: item.product() for item in sample_shop.items()}
PURCHASES = [Purchase(p.user_id.encode(), p.item_id, tuple(aspects(p.review))) for p in purchases()]

_ids = itertools.count()


def untrained(products, bought=(), method=DEFAULT):
    """It has its terms and trees, and follows the entropy rule with a flat prior."""
    arrangement = arrange(list(products), bought, method, 0, None)
    return Recommender(arrangement.layout, arrangement.shelving(bought))


class Shop:
    """An installation's stages, called in this process with JSON."""

    def __init__(self, installation):
        self._pipeline = installation.pipeline()

    def batch(self, *requests):
        bodies = [msgspec.json.encode({"type": "recommend", "id": next(_ids)} | request) for request in requests]
        return [json.loads(outcome.encode()) for outcome in self._pipeline.run(Stage.INGEST, bodies)]

    def say(self, conversation_id="c", **request):
        return self.batch({"conversation_id": conversation_id} | request)[0]

    def first_list(self, text, **more):
        """The items that a new dialog lists, for a shopper who is unsure of every question."""
        reply = self.say(name := f"new{next(_ids)}", text=text, **more)
        while reply["action"] == "ask":
            reply = self.say(name, unsure=True, **more)
        return reply.get("items", [])
