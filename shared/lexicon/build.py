"""Rebuild `words.tsv.gz` from SCOWL (Debian's `scowl`) and Faker's lists of names and words: `make lexicon`."""

import gzip
import importlib
import itertools
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from faker.providers import lorem, person

from shared.lexicon import WORDS_FILE, Trait, fold

# SCOWL ranks words in levels: 10 holds the commonest few thousand, and 50 ends a desk dictionary.
_WORDS = {Trait.COMMON: [10], Trait.EVERYDAY: [20], Trait.KNOWN: [35, 40, 50], Trait.OBSCURE_WORD: [55, 60, 70]}
_PROPER_NOUNS = {Trait.PROPER: [10, 20, 35, 40, 50], Trait.OBSCURE_PROPER: [60, 70, 80, 95]}


def _scowl(folder: Path, category: str, level: int) -> Iterator[str]:
    for spelling in ("english", "american", "british"):
        for path in folder.glob(f"{spelling}-{category}.{level}"):
            yield from (word for word in path.read_text(encoding="utf-8").split() if not word.endswith("'s"))


def _faker(lists: ModuleType, prefix: str) -> Iterator[str]:
    for locale in pkgutil.iter_modules(lists.__path__):
        provider = importlib.import_module(f"{lists.__name__}.{locale.name}").Provider
        for attribute, names in vars(provider).items():
            if attribute.startswith(prefix) and isinstance(names, tuple | list | dict):
                yield from (name for name in names if isinstance(name, str) and name.isalpha())


def main(scowl: Path) -> None:
    traits: defaultdict[str, int] = defaultdict(int)
    for categories, kinds in ((("words", "contractions"), _WORDS), (("upper", "proper-names"), _PROPER_NOUNS)):
        for trait, levels in kinds.items():
            for category, level in itertools.product(categories, levels):
                for word in _scowl(scowl, category, level):
                    traits[fold(word)] |= trait
    for prefix, trait in (("first_", Trait.GIVEN_NAME), ("last_", Trait.SURNAME)):
        for name in _faker(person, prefix):
            traits[fold(name)] |= trait
    for word in map(fold, _faker(lorem, "word_list")):
        traits[word] |= 0 if traits[word] & Trait.WORD else Trait.FOREIGN
    groups: defaultdict[int, list[str]] = defaultdict(list)
    for word in sorted(traits):
        groups[traits[word]].append(word)
    lines = "".join(f"{int(bits)}\t{' '.join(groups[bits])}\n" for bits in sorted(groups))
    WORDS_FILE.write_bytes(gzip.compress(lines.encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
