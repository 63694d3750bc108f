"""`cuecard evaluate`: the active models, and BM25 beside them, on data that they did not learn from."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np
import sacrebleu

from shared.bundle import Array
from shared.chat import Anonymized, Chat, Message, spoken, words
from shared.errors import NoModelError, SetupError
from shared.jobs import Stage
from shared.progress import progress
from shared.store.corpus import load_chats
from shared.store.models import StoredBundle, Version
from workers import holdout
from workers.arrays import top
from workers.classifier import Classifier, opening, verdicts
from workers.installation import Installation
from workers.ranker import Context, Ranker, Wish
from workers.ranker.bm25 import Bm25, latest_words
from workers.ranker.examples import Example, agent_turns, contexts
from workers.recommender_evaluation import ShoppingReport, evaluate_recommender

_CASES = 1000
_CANDIDATES = 100
_MIN_WORDS = 4
_RECALL_AT = (1, 3, 10)
_BLEU_AT = (1, 3, 5)

Table = dict[str, dict[str, float]]
"""Figures by method, then by measure."""


@dataclass
class Report:
    chats: int
    turns: int = 0
    candidates: int = 0
    issues: Table = field(default_factory=dict)
    replies: Table = field(default_factory=dict)
    shopping: ShoppingReport | None = None


@dataclass(frozen=True)
class _Case:
    context: Context
    candidates: list[Anonymized]
    """The agent's real reply first."""


def evaluate(installation: Installation, top_k: int, noise: float) -> Report:
    """`top_k` and `noise` are those of the simulated shoppers."""
    if not (active := installation.model_store.active()):
        raise NoModelError("no model is trained; run `cuecard train`")
    recommender = active.pop(Stage.RECOMMENDER, None)
    report = _evaluate_on_chats(installation, active) if active else Report(0)
    if recommender:
        report.shopping = evaluate_recommender(installation, recommender, top_k, noise)
    if not (report.issues or report.replies or report.shopping):
        if not active:
            raise SetupError("no item is in stock; load some with `cuecard catalog import ITEMS`")
        raise SetupError("there are no held-out chats to measure on; load more with `cuecard ingest PATH`")
    return report


def _evaluate_on_chats(installation: Installation, active: Mapping[str, Version]) -> Report:
    store, models = installation.model_store, installation.models
    ranker = active.get(Stage.RANKER)
    versions = [*active.values(), *([store.version(ranker.classifier_id)] if ranker and ranker.classifier_id else [])]
    chats = load_chats(installation.database)
    seen, unseen = holdout.split(chats, (StoredBundle(store, version) for version in versions))

    report = Report(len(unseen))
    if (version := active.get(Stage.CLASSIFIER)) and (labelled := [chat for chat in unseen if chat.issue_type]):
        report.issues[version.method] = _measure_classifier(models.classifier(version.id), labelled)
        if known := [chat for chat in seen if chat.issue_type]:
            report.issues["BM25, nearest chat"] = _measure_nearest_chat(known, labelled)
    if ranker and (cases := _cases(unseen, models.classifier(ranker.classifier_id))):
        report.turns, report.candidates = len(cases), len(cases[0].candidates)
        report.replies[ranker.method] = _measure_ranker(models.ranker(ranker.id), cases)
        if ranker.classifier_id:
            blind = [_Case(Context(case.context.messages), case.candidates) for case in cases]
            report.replies[f"{ranker.method}, no issue type"] = _measure_ranker(models.ranker(ranker.id), blind)
        if examples := _answers(seen):
            report.replies["BM25"] = _measure_bm25(examples, cases)
    return report


def _views(chats: Sequence[Chat]) -> dict[str, list[Sequence[Message]]]:
    dialogs = [spoken(chat.messages) for chat in chats]
    return {"accuracy": list(dialogs), "early accuracy": [opening(messages) for messages in dialogs]}


def _measure_classifier(classifier: Classifier | None, chats: Sequence[Chat]) -> dict[str, float]:
    issues = {name: [found.issue for found in verdicts(classifier, views)] for name, views in _views(chats).items()}
    figures = {
        name: fmean(bool(issue and issue.type == chat.issue_type) for issue, chat in zip(found, chats, strict=True))
        for name, found in issues.items()
    }
    subtypes = [
        (issue and issue.subtype, chat.sub_issue_type) for issue, chat in zip(issues["accuracy"], chats, strict=True)
    ]
    if any(found for found, _ in subtypes) and any(true for _, true in subtypes):
        figures["subtype accuracy"] = fmean(found == true for found, true in subtypes if true)
    return figures


def _measure_nearest_chat(known: Sequence[Chat], chats: Sequence[Chat]) -> dict[str, float]:
    def said(messages: Sequence[Message]) -> list[str]:
        return words(" ".join(message.text for message in messages))

    index = Bm25.of([said(spoken(chat.messages)) for chat in known])
    return {
        name: fmean(
            known[int(index.scores(said(view)).argmax())].issue_type == chat.issue_type
            for view, chat in zip(views, chats, strict=True)
        )
        for name, views in _views(chats).items()
    }


def _answers(chats: Sequence[Chat]) -> list[Example]:
    return [turn for turn in agent_turns(chats) if turn.place and len(turn.reply.text.split()) >= _MIN_WORDS]


def _cases(chats: Sequence[Chat], classifier: Classifier | None) -> list[_Case]:
    rng, examples = random.Random(0), _answers(chats)
    pool = sorted({example.reply.text.lower(): example.reply.text for example in examples}.values())
    examples = rng.sample(examples, min(_CASES, len(examples)))
    cases = []
    for example, context in zip(examples, contexts(examples, classifier), strict=True):
        real, count = example.reply.text, min(_CANDIDATES, len(pool))
        others = [text for text in rng.sample(pool, count) if text.lower() != real.lower()]
        cases.append(_Case(context, [real, *others[: count - 1]]))
    return cases


def _measure_ranker(ranker: Ranker, cases: Sequence[_Case]) -> dict[str, float]:
    scores, suggestions = [], []
    for case in progress(cases, "Ranking", "turns"):
        scores += ranker.score([case.context], [case.candidates])
        [picks] = ranker.suggest([case.context], [Wish(max(_BLEU_AT), min_confidence=0)])
        suggestions.append([pick.template.text for pick in picks])
    return _figures(cases, scores, suggestions)


def _measure_bm25(examples: Sequence[Example], cases: Sequence[_Case]) -> dict[str, float]:
    """Suggest the replies to the most similar contexts; score a candidate by its words in the context."""
    index = Bm25.of([latest_words(example.before) for example in examples])
    pool = {text: row for row, text in enumerate(dict.fromkeys(text for case in cases for text in case.candidates))}
    candidates = Bm25.of([words(text) for text in pool])
    scores, suggestions = [], []
    for case in progress(cases, "BM25", "turns"):
        query = latest_words(case.context.messages)
        scores.append(candidates.scores(query)[[pool[text] for text in case.candidates]])
        suggestions.append([examples[row].reply.text for row in top(index.scores(query), max(_BLEU_AT))])
    return _figures(cases, scores, suggestions)


def _figures(cases: Sequence[_Case], scores: Sequence[Array], suggestions: Sequence[Sequence[str]]) -> dict[str, float]:
    ranks = np.array([(row >= row[0]).sum() for row in scores])  # A tie counts against the real reply.
    bleu = sacrebleu.BLEU(effective_order=True, lowercase=True)
    bleus = [
        [bleu.sentence_score(text, case.candidates[:1]).score for text in texts]
        for case, texts in zip(cases, suggestions, strict=True)
    ]
    recall = {f"recall@{k}": float((ranks <= k).mean()) for k in _RECALL_AT}
    return recall | {f"T{k} BLEU": fmean(max(row[:k], default=0) for row in bleus) for k in _BLEU_AT}
