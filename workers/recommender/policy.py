"""The actor's move in each of a batch of dialogs: ask or list, and what."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from shared.bundle import Array
from shared.shopping import HISTORY, TURNS, Asked, Dialog
from workers.arrays import top
from workers.recommender.candidates import Candidates, Search
from workers.recommender.drafts import ask_about
from workers.recommender.evidence import Evidence
from workers.recommender.model import Recommender
from workers.recommender.network import ASK, LIST, Situation
from workers.recommender.outlook import SUMMARY, TRAITS, Outlook
from workers.recommender.spent import Spent
from workers.recommender.taste import Taste
from workers.recommender.timing import Descents


@dataclass(frozen=True)
class Visit:
    """A dialog that waits for its next turn."""

    dialog: Dialog
    top_k: int
    user_key: bytes | None = None
    purchases: Sequence[str] = ()
    """Item ids, the latest last."""


@dataclass(frozen=True)
class Decision:
    """A move as training sees it: the actions that were open, and the one taken."""

    situation: Situation
    hidden: Array
    summary: Array
    kinds: list[int]
    leaves: list[int]
    traits: Array
    taken: int
    could_ask: bool


@dataclass(frozen=True)
class Move:
    """With no question and no places, nothing is left to list."""

    question: Asked | None = None
    places: Array = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    descents: Descents = field(default_factory=Descents)
    decision: Decision | None = None


@torch.inference_mode()
def act(model: Recommender, visits: Sequence[Visit], rng: np.random.Generator | None = None) -> list[Move]:
    """The likeliest moves; or, given `rng`, a sample for training."""
    histories = [history_of(model, visit) for visit in visits]
    situations = [
        model.situation(visit.dialog.clues, visit.user_key, history)
        for visit, history in zip(visits, histories, strict=True)
    ]
    state = model.actor.state(situations)
    hidden = model.actor.hidden(state)
    if model.method.weighs_answers:
        return _by_belief(model, visits, situations, hidden, state[1].cpu().numpy(), histories, rng)
    logits = model.actor.root_logit(hidden, hidden.new_zeros(len(visits), SUMMARY)).tolist()
    turns = zip(visits, situations, hidden.cpu().numpy(), logits, strict=True)
    return [_sampled(model, *turn, rng) if rng else _by_trees(model, *turn) for turn in turns]


def history_of(model: Recommender, visit: Visit) -> tuple[int, ...]:
    """The leaves of the user's latest purchases."""
    leaves = map(model.inventory.leaves.get, visit.purchases[-HISTORY:])
    return tuple(leaf for leaf in leaves if leaf is not None)


def search(model: Recommender, dialog: Dialog, taste: Taste) -> Search:
    inventory = model.inventory
    evidence = Evidence(dialog.clues if model.method.weighs_answers else (), model.glossary, inventory.rate)
    return Search(inventory, evidence, taste, inventory.places_of(dialog.rejected), model.method.weighs_answers)


def weigh(model: Recommender, found: Sequence[Candidates]) -> list[Array]:
    """Their log priors."""
    signals = torch.from_numpy(np.concatenate([candidates.signals for candidates in found]))
    priors = model.actor.weigher(signals.to(model.actor.device)).detach().cpu().numpy()
    return np.split(priors, np.cumsum([len(candidates.places) for candidates in found[:-1]], dtype=int))


def _by_belief(
    model: Recommender,
    visits: Sequence[Visit],
    situations: Sequence[Situation],
    hidden: torch.Tensor,
    users: Array,
    histories: Sequence[tuple[int, ...]],
    rng: np.random.Generator | None,
) -> list[Move]:
    """The item tree reads the user alone: the answers are weighed exactly, and reading them would count them twice."""
    actor, descents = model.actor, [Descents() for _ in visits]
    found = [
        search(model, visit.dialog, model.inventory.tastes.of(history)).candidates(user, model.method.beam, spent_on)
        for visit, history, user, spent_on in zip(visits, histories, users, descents, strict=True)
    ]
    outlooks = [
        Outlook.of(candidates, priors, visit.dialog, visit.top_k, model.glossary)
        for visit, candidates, priors in zip(visits, found, weigh(model, found), strict=True)
    ]
    summaries = torch.from_numpy(np.stack([outlook.summary for outlook in outlooks])).to(actor.device)
    traits = torch.from_numpy(np.stack([outlook.traits for outlook in outlooks])).to(actor.device)
    roots, logits = actor.root_logit(hidden, summaries).tolist(), actor.draft_logits(summaries, traits).cpu().numpy()
    return [
        _choose(model, outlooks[n], situations[n], row, roots[n], logits[n], descents[n], rng)
        for n, row in enumerate(hidden.cpu().numpy())
    ]


def _choose(
    model: Recommender,
    outlook: Outlook,
    situation: Situation,
    hidden: Array,
    root_logit: float,
    draft_logits: Array,
    descents: Descents,
    rng: np.random.Generator | None,
) -> Move:
    """Action 0 is the list, and the rest are the drafts."""
    drafts, taken = outlook.drafts, 0
    leaves = [model.price_question if draft.lead is None else model.question_of[draft.lead] for draft in drafts]
    if drafts and root_logit + (rng.logistic() if rng else 0) < 0:
        with descents.timed():
            logits = model.question_policy.path_log_probabilities(hidden, np.array(leaves)).sum(axis=1)
        descents.visited += len(leaves) * model.question_policy.tree.depth
        taken = 1 + int((logits + draft_logits[: len(drafts)] + (rng.gumbel(size=len(drafts)) if rng else 0)).argmax())
    traits = np.concatenate([np.zeros((1, TRAITS), np.float32), outlook.traits[: len(drafts)]])
    kinds = [LIST, *[ASK] * len(drafts)]
    decision = Decision(situation, hidden, outlook.summary, kinds, [0, *leaves], traits, taken, bool(drafts))
    if taken:
        return Move(question=drafts[taken - 1].asked, descents=descents, decision=decision)
    return Move(places=outlook.best, descents=descents, decision=decision)


def _by_trees(model: Recommender, visit: Visit, _: Situation, hidden: Array, root_logit: float) -> Move:
    """Section 3.6.3, by beam search, and without what was asked or rejected."""
    descents, dialog = Descents(), visit.dialog
    if root_logit < 0 and dialog.turn < TURNS - 1:
        with descents.timed():
            beam = model.question_policy.beam(hidden, model.method.beam)
        descents.visited += beam.visited
        spent = Spent(dialog.clues, model.glossary)
        for leaf in beam.leaves[np.argsort(-beam.scores)].tolist():
            if fresh := [option for option in model.layout.questions[leaf] if option not in spent]:
                return Move(question=ask_about(fresh, model.glossary), descents=descents)
    found = search(model, dialog, model.inventory.tastes.of(())).candidates(hidden, model.method.beam, descents)
    return Move(places=found.places[top(found.signals[:, 0], visit.top_k)], descents=descents)


def _sampled(
    model: Recommender, visit: Visit, situation: Situation, hidden: Array, root_logit: float, rng: np.random.Generator
) -> Move:
    """Line 5 of Algorithm 2: one path, to one item or one question."""
    could_ask = visit.dialog.turn < TURNS - 1
    leaf = model.question_policy.sample(hidden, rng) if could_ask and root_logit + rng.logistic() < 0 else None
    options = [] if leaf is None else model.layout.questions[leaf]
    if leaf is None or not options:
        leaf = model.inventory.trained.policy.sample(hidden, rng)
    blank = np.zeros(SUMMARY, np.float32), np.zeros((1, TRAITS), np.float32)
    decision = Decision(situation, hidden, blank[0], [ASK if options else LIST], [leaf], blank[1], 0, could_ask)
    if options:
        return Move(question=ask_about(options, model.glossary), decision=decision)
    return Move(places=np.array([leaf]), decision=decision)
