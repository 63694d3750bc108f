"""Rebuild the tagger's weights from public corpora and generated text."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np
from safetensors.numpy import save_file

from ingest.anonymizer.tagger import WEIGHTS_FILE
from workers.tagger import corpora
from workers.tagger.generated import Generator
from workers.tagger.samples import Sample, retyped
from workers.tagger.training import fit
from workers.tagger.values import Values

_GENERATED = 250_000
_VERSIONS_OF_A_CORPUS = 60_000
"""Retyped messages from each corpus. They even out the corpora's sizes."""


def train(chats_by_corpus: Sequence[list[corpora.Chat]], generated: int = _GENERATED) -> dict[str, np.ndarray]:
    chance = random.Random(0)
    values = Values(chance)

    def samples() -> Iterator[Sample]:
        for chats in chats_by_corpus:
            yield from (originals := list(corpora.samples(chats)))
            for sample in chance.choices(originals, k=min(_VERSIONS_OF_A_CORPUS, 3 * len(originals))):
                yield retyped(corpora.renamed(sample, values, chance), chance)
        yield from (retyped(sample, chance) for sample in Generator(values, chance).samples(generated))

    return fit(samples(), chance)


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), default=WEIGHTS_FILE)
def main(paths: tuple[Path, ...], output: Path) -> None:
    save_file(train([corpora.read(path) for path in paths]), output)


if __name__ == "__main__":
    main()
