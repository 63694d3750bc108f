"""Training the paper's ranker on the paper's pairs, with the class and without."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from shared.bundle import pack
from shared.chat import Anonymized, Chat, spoken, words
from workers.classifier import Classifier
from workers.encoder import Encoder
from workers.fitting import best_device, fit, seeded
from workers.ranker import dual_encoder as model
from workers.ranker.bm25 import Bm25, latest_words
from workers.ranker.examples import contexts, stored_pairs
from workers.ranker.library import mine, template_id
from workers.vocabulary import Vocabulary, recurring

_EPOCHS = 12
_MAX_WORDS = 30_000


def train(
    chats: Sequence[Chat], encoder: Encoder, classifier: Classifier | None, known_ids: Collection[str] = ()
) -> dict[str, bytes]:
    pairs = list(stored_pairs(chats))
    templates = mine((pair.reply for pair in pairs), chats, known_ids)
    said = (words(" ".join(message.text for message in spoken(chat.messages))) for chat in chats)
    known = recurring(said, 2, _MAX_WORDS)
    vocabulary, device = Vocabulary.of(known), best_device()

    queries = [[word for word in latest_words(pair.before) if word in known] for pair in pairs]
    context_ids = model.word_ids(queries, vocabulary).to(device)
    response_ids = model.word_ids([model.response_words(pair.reply.text) for pair in pairs], vocabulary).to(device)
    issues = [(model.class_of(context), len(context.probabilities)) for context in contexts(pairs, classifier)]
    classes, issue_types = torch.tensor([issue for issue, _ in issues], device=device), issues[0][1]

    def loss(network: nn.Module, classes: Tensor, batch: Tensor) -> Tensor:
        """Cross entropy on each context with its own response and with a random one."""
        responses = response_ids[torch.stack([batch, torch.randint(len(pairs), batch.shape)], dim=1)]
        logits = network(context_ids[batch], classes[batch], responses)
        return nn.functional.binary_cross_entropy_with_logits(logits, logits.new_tensor([1, 0]).expand_as(logits))

    with seeded():
        networks, embeddings = model.networks(len(vocabulary), issue_types), _embeddings(list(known), encoder)
        for name, network in networks.to(device).items():
            network.get_parameter("embedding.weight").data[1:, : embeddings.shape[1]] = embeddings
            given = classes if name == model.WITH_CLASS else torch.full_like(classes, model.NO_CLASS)
            fit(network, partial(loss, network, given), len(pairs), _EPOCHS, 0.01, f"Training the LSTM ({name})")

    rows = {name: row for row, template in enumerate(templates) for name in (template.id, *template.variants)}
    found = [rows.get(template_id(pair.reply.text)) for pair in pairs]
    index = Bm25.of([query for query, row in zip(queries, found, strict=True) if row is not None])
    template_of = np.array([row for row in found if row is not None])
    config = model.Config(issue_types, templates)
    return {
        model.WEIGHTS: safetensors.torch.save(networks.cpu().state_dict()),
        **pack(model.PART, config, words=vocabulary.hashes, template_of=template_of, **index.arrays),
    }


def _embeddings(known: Sequence[str], encoder: Encoder) -> Tensor:
    """In place of GloVe: the encoder's vectors of single words, by their leading principal components."""
    vectors = torch.from_numpy(encoder.encode_corpus([Anonymized(word) for word in known], "Embedding words")).float()
    components, sizes, _ = torch.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    embeddings: Tensor = (components * sizes)[:, : model.EMBEDDING_WIDTH]
    return 10 * embeddings
