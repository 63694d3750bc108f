"""Rebuild `words.tsv.gz` from SCOWL (Debian's `scowl`) and Faker's lists of names: `make lexicon`."""

import gzip
import importlib
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import faker.providers.person

from shared.lexicon import WORDS_FILE, Trait, fold

# SCOWL ranks words in levels: 10 holds the commonest few thousand, and 50 ends a desk dictionary.
_LEVELS = {10: Trait.COMMON, 20: Trait.EVERYDAY, 35: Trait.KNOWN, 40: Trait.KNOWN, 50: Trait.KNOWN}


def _scowl(folder: Path, category: str, level: int) -> Iterator[str]:
    for spelling in ("english", "american", "british"):
        for path in folder.glob(f"{spelling}-{category}.{level}"):
            yield from (word for word in path.read_text(encoding="utf-8").split() if not word.endswith("'s"))


def _faker(prefix: str) -> Iterator[str]:
    for locale in pkgutil.iter_modules(faker.providers.person.__path__):
        provider = importlib.import_module(f"faker.providers.person.{locale.name}").Provider
        for attribute, names in vars(provider).items():
            if attribute.startswith(prefix) and isinstance(names, tuple | list | dict):
                yield from (name for name in names if isinstance(name, str) and name.isalpha())


def main(scowl: Path) -> None:
    traits: defaultdict[str, int] = defaultdict(int)
    for level, trait in _LEVELS.items():
        for word in (*_scowl(scowl, "words", level), *_scowl(scowl, "contractions", level)):
            traits[fold(word)] |= trait
        for word in (*_scowl(scowl, "upper", level), *_scowl(scowl, "proper-names", level)):
            traits[fold(word)] |= Trait.PROPER
    for prefix, trait in (("first_", Trait.GIVEN_NAME), ("last_", Trait.SURNAME)):
        for name in _faker(prefix):
            traits[fold(name)] |= trait
    groups: defaultdict[int, list[str]] = defaultdict(list)
    for word in sorted(traits):
        groups[traits[word]].append(word)
    lines = "".join(f"{int(bits)}\t{' '.join(groups[bits])}\n" for bits in sorted(groups))
    WORDS_FILE.write_bytes(gzip.compress(lines.encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
