"""`cuecard train`: choose the data, train each model, store it and activate it."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from shared.chat import Chat
from shared.errors import SetupError
from shared.jobs import Stage
from shared.store.corpus import load_chats
from shared.store.models import Version, digest_of
from workers.classifier import linear_training, mi_svm_training
from workers.encoder import GRAPH, Encoder
from workers.encoder.pretrained import encoder_files
from workers.holdout import record_of, training_chats
from workers.installation import Installation
from workers.models import PAPER
from workers.ranker import dual_encoder_training, turn_training
from workers.ranker.examples import agent_turns, stored_pairs
from workers.ranker.library import mine


def train(installation: Installation, stages: Collection[Stage], method: str) -> Iterator[str]:
    """Train `stages`, or if none is named every one that has data. Yields a line about each."""
    while installation.ingest_stage.close_idle():
        pass
    chats = load_chats(installation.database)
    if not chats:
        raise SetupError("there are no chats to learn from; load some with `cuecard ingest PATH`")
    trainer = _Trainer(installation, training_chats(chats), method)
    wanted = [stage for stage in (Stage.CLASSIFIER, Stage.RANKER) if stage in stages or not stages]
    lacks = {stage: cause for stage in wanted if (cause := trainer.lack(stage))}
    if lacks and (stages or len(lacks) == len(wanted)):
        raise SetupError("; ".join(f"cannot train a {stage}: {cause}" for stage, cause in lacks.items()))

    # All are activated at once, so that a failure leaves the active models as they were.
    versions: dict[str, Version] = {}
    if Stage.CLASSIFIER in wanted and Stage.CLASSIFIER not in lacks:
        versions[Stage.CLASSIFIER] = trainer.classifier()
    if Stage.RANKER in wanted and Stage.RANKER not in lacks:
        versions[Stage.RANKER] = trainer.ranker((installation.model_store.active() | versions).get(Stage.CLASSIFIER))
    installation.model_store.activate(*versions.values())
    for stage in wanted:
        if stage in lacks:
            yield f"{stage}: not trained, as {lacks[stage]}"
        else:
            share = f"{len(trainer.chats_for(stage)):,} of {len(chats):,} chats"
            yield f"{stage}: version {versions[stage].id} ({method}) is active, from {share}"


class _Trainer:
    def __init__(self, installation: Installation, chats: Sequence[Chat], method: str) -> None:
        self._installation, self._chats, self._method = installation, chats, method

    def chats_for(self, stage: Stage) -> Sequence[Chat]:
        return [chat for chat in self._chats if chat.issue_type] if stage is Stage.CLASSIFIER else self._chats

    def lack(self, stage: Stage) -> str | None:
        """Why this model cannot be trained, if it cannot."""
        if stage is Stage.CLASSIFIER:
            types = {chat.issue_type for chat in self.chats_for(stage)}
            return None if len(types) >= 2 else "it needs chats with at least two different values of issue_type"
        examples = stored_pairs(self._chats) if self._method == PAPER else agent_turns(self._chats, with_parts=True)
        if mine((example.reply for example in examples), self._chats):
            return None
        return "it needs chats with agent replies that are safe to show to another customer"

    def classifier(self) -> Version:
        chats = self.chats_for(Stage.CLASSIFIER)
        files = (mi_svm_training if self._method == PAPER else linear_training).train(chats, self._encoder)
        return self._store(Stage.CLASSIFIER, files, None)

    def ranker(self, classifier: Version | None) -> Version:
        classifier_id = classifier.id if classifier else None
        training = dual_encoder_training if self._method == PAPER else turn_training
        files = training.train(self._chats, self._encoder, self._installation.models.classifier(classifier_id))
        return self._store(Stage.RANKER, files, classifier_id)

    @cached_property
    def _encoder_files(self) -> dict[str, bytes]:
        return encoder_files(self._installation.settings.encoder)

    @cached_property
    def _encoder(self) -> Encoder:
        return self._installation.models.encoder(digest_of(self._encoder_files[GRAPH]), self._encoder_files)

    def _store(self, stage: Stage, files: dict[str, bytes], classifier_id: int | None) -> Version:
        files |= record_of(self.chats_for(stage))
        if self._method != PAPER:  # The paper's models keep only word vectors of the encoder.
            files |= self._encoder_files
        return self._installation.model_store.add(stage, self._method, files, classifier_id)
