"""One implementation, and the settings that make it the paper's or the default."""

from msgspec import Struct


class Method(Struct, frozen=True, kw_only=True):
    weighs_answers: bool
    """Whether answers are weighed by Bayes' rule on the item tree's beam, or only read by the GRU."""
    depth: int = 4
    width: int
    """Of embeddings and hidden layers."""
    layers: int
    options: int
    """The most that questions are made from."""
    beam: int = 1024
    """About how many children a beam search scores on each level."""

    episodes: int
    updates: int
    """After each batch of episodes."""
    memory: int
    """Transitions kept for replay."""
    discount: float
    actor_rate: float
    critic_rate: float


PAPER = Method(
    weighs_answers=False,
    width=100,
    layers=4,
    options=2_500,
    episodes=40_000,
    updates=2,
    memory=200 * 64,  # 200 for each of the episodes that run at once.
    discount=0.99,
    actor_rate=2e-3,
    critic_rate=1e-3,
)

DEFAULT = Method(
    weighs_answers=True,
    width=32,
    layers=1,
    options=50_000,
    episodes=24_000,
    updates=3,
    memory=100_000,
    discount=1,
    actor_rate=1e-3,
    critic_rate=2e-3,
)
