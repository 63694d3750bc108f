"""Made-up names, addresses, codes and ordinary words, from Faker's lists and the lexicon."""

import pkgutil
import random
import string
import unicodedata
import warnings
from collections.abc import Callable
from functools import cache
from types import ModuleType

import faker.providers.address
import faker.providers.lorem
import faker.providers.person
from faker import Faker

from shared.lexicon import Trait, traits
from shared.placeholders import Kind

_ENGLISH = ("en_US", "en_US", "en_US", "en_GB", "en_IN", "en_CA", "en_AU", "en_IE")
_PHONES = ("en_US", "en_US", "en_GB", "en_IN", "en_AU", "de_DE", "fr_FR", "pt_BR", "ja_JP")
_PARTICLES = ("van", "van der", "de", "de la", "von", "da", "dos", "bin", "al", "el", "di", "le", "St.", "ben")
_ROADS = """Street St Street Road Rd Road Avenue Ave Avenue Boulevard Blvd Drive Dr Lane Ln Way Court Ct Place Plaza
    Highway Parkway Square Terrace Circle Crescent Close Expressway Center Park Real Mall Walk Hill Row Nagar Colony"""
_DIGIT_WORDS = "zero one two three four five six seven eight nine"


class Values:
    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        Faker.seed(chance.random())
        listed = traits()
        self._frequent = [word for word, bits in listed.items() if bits & (Trait.COMMON | Trait.EVERYDAY)]
        self._known = [word for word, bits in listed.items() if bits & Trait.WORD and not bits & Trait.PROPER]
        self._wordlike = [word for word, bits in listed.items() if bits & Trait.WORD and bits & Trait.NAME]
        self._rare_names = [word for word, bits in listed.items() if bits == Trait.OBSCURE_PROPER and word.isalpha()]
        self.slots: dict[str, tuple[Callable[[], str], Kind | None]] = {
            "name": (self.name, Kind.NAME),
            "first": (self.first, Kind.NAME),
            "last": (self.last, Kind.NAME),
            "full": (self.full, Kind.NAME),
            "odd name": (lambda: " ".join(chance.sample([self._word().title(), self.first()], 2)), Kind.NAME),
            "address": (self.address, Kind.ADDRESS),
            "street": (self.street, Kind.ADDRESS),
            "road": (self.road, Kind.ADDRESS),
            "town": (self.town, Kind.ADDRESS),
            "code": (self.code, Kind.ID),
            "phone": (lambda: _faker(chance.choice(_PHONES)).phone_number(), Kind.ID),
            "otp": (lambda: self._digits(chance.choice((4, 6, 6))), Kind.SECRET),
            "secret": (lambda: chance.choice((self.password, self.password, self._word, self.last))(), Kind.SECRET),
            "password": (self.password, Kind.SECRET),
            "username": (self.username, Kind.USERNAME),
            "email": (lambda: f"{self.username()}@{_faker('en_US').free_email_domain()}", Kind.EMAIL),
            "noun": (lambda: self._part_of_speech("noun", ("er", "ion", "s", "et", "ment", "le", "a", "o")), None),
            "verb": (lambda: self._part_of_speech("verb", ("ate", "ize", "ify")), None),
            "adjective": (lambda: self._part_of_speech("adjective", ("ed", "ous", "ful", "ble", "y", "al")), None),
            "verbing": (lambda: chance.choice(_ending(("ing",))), None),
            "designer": (lambda: f"{_faker('en_US').first_name()} {self.last()}", None),
            "company": (self.company, None),
            "acronym": (lambda: "".join(chance.choices(string.ascii_uppercase, k=chance.randint(2, 4))), None),
            "Title": (lambda: chance.choice(self._frequent).title(), None),
            "region": (lambda: chance.choice((_faker("en_US").state, _faker("en_US").country))(), None),
            "small": (lambda: str(chance.randint(1, chance.choice((9, 12, 31, 99)))), None),
            "large": (lambda: str(chance.choice((chance.randint(10, 999), chance.randint(1, 30) * 50))), None),
            "foreign": (lambda: self._faker(faker.providers.lorem, english=0).sentence(chance.randint(2, 12)), None),
        }

    def name(self) -> str:
        return self.first() if self._chance.random() < 0.45 else self.full()

    def first(self) -> str:
        return self._name_part("first_name")

    def last(self) -> str:
        draw = self._chance.random()
        if draw < 0.05:
            return f"{self._chance.choice(_PARTICLES)} {self._name_part('last_name')}"
        if draw > 0.95:
            return self._chance.choice(self._wordlike).title()
        return "-".join(self._name_part("last_name") for _ in range(2 if draw < 0.09 else 1))

    def full(self) -> str:
        initial = self._chance.choice(string.ascii_uppercase)
        forms = {"F L": 80, "F F L": 5, "F I. L": 4, "F I": 3, "I. L": 2, "F L L": 3, "F L Jr.": 1, "L F": 2}
        [form] = self._chance.choices(list(forms), list(forms.values()))
        parts = {"F": self.first, "L": self.last}
        return " ".join(parts[part]() if part in parts else part.replace("I", initial) for part in form.split())

    def company(self) -> str:
        chance = self._chance
        ending = chance.choice(("ly", "ify", "io", "Co", "Mart", "Air", "Bank", "Brands", "Shop", " Inc", " Store"))
        return self._word().title() + chance.choice((ending, self._word().title(), f" {self._word().title()}"))

    def road(self) -> str:
        chance = self._chance
        ordinal = chance.choice(("1st", "2nd", "3rd", f"{chance.randint(4, 99)}th", "First", "Second", "Fifth"))
        words = (self.last(), self.last(), self.first(), self._word().title(), self._word().title(), ordinal)
        called = " ".join(chance.sample(words, chance.choice((1, 1, 2))))
        side = chance.choice(("North ", "South ", "East ", "West ", "N ", "W. ", "El ", "San ", "Old ", *[""] * 25))
        return f"{side}{called} {chance.choice(_ROADS.split())}"

    def street(self) -> str:
        chance = self._chance
        if chance.random() < 0.3:
            return self._latin(self._faker(faker.providers.address).street_address().replace("\n", ", "))
        number = str(chance.randint(1, chance.choice((9, 99, 999, 9999, 30000))))
        number = self._spoken(number) if chance.random() < 0.05 else number + chance.choice(("A", "b", *[""] * 25))
        road = self.road() if chance.random() < 0.85 else self.road().rpartition(" ")[0]
        unit = chance.choice(
            (" #", ", Apt ", " Suite ", " apt ", ", Unit ", ", Flat ", " Ste. ", ", Floor ", " Building ")
        )
        inside = unit + chance.choice((str(chance.randint(1, 400)), chance.choice("ABCDE"), f"{chance.randint(1, 9)}B"))
        number = chance.choice(("No. ", "no ", "#", "Flat ", "Plot ", "House ", *[""] * 70)) + number
        return f"{number} {road}{chance.choice((inside, inside, inside, ' Northwest', ' East', *[''] * 15))}"

    def town(self) -> str:
        chance, local = self._chance, self._faker(faker.providers.address)
        region = chance.choice((_faker("en_US").state_abbr(), _faker("en_US").state(), "", ""))
        rest = " ".join(filter(None, (region, local.postcode() if chance.random() < 0.75 else "")))
        return self._latin(f"{local.city()}{chance.choice((', ', ' '))}{rest}".strip(", "))

    def address(self) -> str:
        draw = self._chance.random()
        if draw < 0.25:
            whole = self._faker(faker.providers.address, english=0.3).address()
            return self._latin(whole.replace("\n", self._chance.choice((", ", ", ", " ", "\n"))))
        return self.street() if draw < 0.55 else f"{self.street()}{self._chance.choice((', ', ' '))}{self.town()}"

    def code(self) -> str:
        chance = self._chance
        if (draw := chance.random()) < 0.3:
            digits = self._digits(chance.randint(3, 12))
            return self._spoken(digits) if draw < 0.03 else digits
        if draw < 0.5:
            alphabet = string.ascii_uppercase + string.digits * chance.randint(0, 1)
            return "".join(chance.choices(alphabet, k=chance.randint(5, 10)))
        pieces = [self._digits(chance.randint(1, 6)) for _ in range(chance.randint(1, 3))]
        for _ in range(chance.randint(1, 2)):
            letters = "".join(chance.choices(string.ascii_uppercase, k=chance.randint(1, 4)))
            pieces.insert(chance.randint(0, len(pieces)), letters)
        return chance.choice(("", "-", " ")).join(pieces)

    def username(self) -> str:
        chance = self._chance
        parts = [chance.choice((self.first, self.last, self._word))().lower() for _ in range(chance.choice((2, 2, 3)))]
        parts[0] = parts[0][0] if chance.random() < 0.2 else parts[0]
        joined = chance.choice(("", "", "", "_", ".")).join(parts).replace(" ", "")
        return joined + self._digits(chance.choice((0, 0, 1, 2, 3)))

    def password(self) -> str:
        chance = self._chance
        if chance.random() < 0.25:
            return _faker("en_US").password(chance.randint(6, 14), special_chars=chance.random() < 0.5)
        words = [chance.choice((str.lower, str.title))(self._word()) for _ in range(chance.choice((1, 2, 2, 3)))]
        return "".join(words) + self._digits(chance.randint(len(words) == 1, 4)) + chance.choice(("!", "", "", ""))

    def _name_part(self, which: str) -> str:
        if (draw := self._chance.random()) < 0.1:
            return self._chance.choice(self._rare_names).title()
        name: str = getattr(self._faker(faker.providers.person, english=0.45), which)()
        if draw < 0.2:  # A name that no list has.
            other: str = getattr(self._faker(faker.providers.person), which)()
            name = name[: len(name) // 2 + 1] + other[len(other) // 2 :] if (name + other).isascii() else name
        return self._latin(name)

    def _latin(self, text: str) -> str:
        """As many people type it: with no accents."""
        bare = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
        return bare if bare.isascii() and self._chance.random() < 0.6 else text

    def _word(self) -> str:
        return self._chance.choice(self._frequent if self._chance.random() < 0.6 else self._known)

    def _part_of_speech(self, part: str, endings: tuple[str, ...]) -> str:
        if self._chance.random() < 0.4:
            return _faker("en_US").word(part_of_speech=part)
        return self._chance.choice(_ending(endings))

    def _digits(self, count: int) -> str:
        return "".join(self._chance.choices(string.digits, k=count))

    def _spoken(self, digits: str) -> str:
        return " ".join(_DIGIT_WORDS.split()[int(digit)] for digit in digits)

    def _faker(self, provider: ModuleType, english: float = 0.6) -> Faker:
        return _faker(self._chance.choice(_ENGLISH if self._chance.random() < english else _locales(provider)))


@cache
def _ending(endings: tuple[str, ...]) -> list[str]:
    """Endings stand in for parts of speech, which the lexicon lacks. Frequent words are listed several times."""
    words = ((word, bits) for word, bits in traits().items() if bits & Trait.WORD and word.endswith(endings))
    return [word for word, bits in words if not bits & Trait.PROPER for _ in range(1 if bits & Trait.KNOWN else 4)]


@cache
def _locales(provider: ModuleType) -> list[str]:
    return [found.name for found in pkgutil.iter_modules(provider.__path__) if "_" in found.name]


@cache
def _faker(locale: str) -> Faker:
    with warnings.catch_warnings(action="ignore"):  # Some locales' names are deprecated.
        return Faker(locale)
