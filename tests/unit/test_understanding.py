import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.shopping.understanding import understand
from shared.shopping import PRICE, SHELF, Asked, Product
from shared.shopping.prices import Range, range_of, take_budget
from tests.support.shop import untrained
from workers.recommender.drafts import ask_about

BRANDS = ["LEGO", "Melissa & Doug", "Fisher-Price", "Mattel", "Safari Ltd."]
TAGS = ["indie", "rock", "indie rock", "no wave", "80s"]
COLOURS = ["green", "red", "dark green", "blue", "purple"]
TITLES = ["Star Wars Shuttle", "Wooden Train", "Sesame Street Puppet", "Anna Doll", "Plastic Dinosaur"]
MODEL = untrained(
    Product(
        str(n),
        TITLES[n % 5],
        category=("Toys & Games", "Puzzles" if n % 2 else "Board Games"),
        attributes={
            "brand": (BRANDS[n // 5 % 5],),
            "colour": (COLOURS[n // 3 % 5],),
            "tag": (TAGS[n // 2 % 5],),
            "size": (["S", "M", "10 to 12"][n % 3],),
            "waterproof": ("yes" if n % 4 else "no",),
        },
    )
    for n in range(60)
)


def question(facet, *labels):
    glossary = MODEL.glossary
    numbers = {glossary.labels[n]: n for n in range(glossary.options) if glossary.terms[n].facet == facet}
    return ask_about([numbers[label] for label in labels], glossary)


def heard(text, asked=None):
    return understand(text, asked, MODEL.mentions)


def gists(terms):
    return {term.gist for term in terms if term.facet != SHELF}


BRAND, TAG, COLOUR = question("brand", *BRANDS), question("tag", *TAGS), question("colour", *COLOURS[:4])
SIZE, WATERPROOF = question("size", "S", "M", "10 to 12"), question("waterproof", "yes", "no")


@pytest.mark.parametrize(
    ("asked", "text", "chosen"),
    [
        (COLOUR, "the green one", ["green"]),
        (COLOUR, "DARK GREEN please", ["dark green"]),
        (COLOUR, "red or blue", ["red", "blue"]),
        (COLOUR, "the second one", ["red"]),
        (COLOUR, "1, 4", ["green", "blue"]),
        (COLOUR, "the last", ["blue"]),
        (COLOUR, "all of them", COLOURS[:4]),
        (COLOUR, "no, red", ["red"]),
        (COLOUR, "not sure, maybe red", ["red"]),
        (COLOUR, "none of those", []),
        (COLOUR, "neither", []),
        (COLOUR, "No thanks.", []),
        (COLOUR, "something else", []),
        (BRAND, "i think melissa and doug", ["Melissa & Doug"]),
        (BRAND, "melissa & doug and lego please", ["LEGO", "Melissa & Doug"]),
        (BRAND, "fisherprice", ["Fisher-Price"]),
        (BRAND, "fisher", ["Fisher-Price"]),
        (BRAND, "matel", ["Mattel"]),
        (BRAND, "legos", ["LEGO"]),
        (BRAND, "safari ltd. please", ["Safari Ltd."]),
        (BRAND, "lego but not mattel", ["LEGO"]),
        (TAG, "indie and rock", ["indie", "rock"]),
        (TAG, "indie, rock", ["indie", "rock"]),
        (TAG, "indie rock", ["indie rock"]),
        (TAG, "no wave and 80s", ["no wave", "80s"]),
        (SIZE, "10 to 12", ["10 to 12"]),
        (SIZE, "I'm an M", ["M"]),
        (WATERPROOF, "no", ["no"]),
        (WATERPROOF, "yes please", ["yes"]),
        (question("colour", "red"), "yep", ["red"]),
    ],
)
def test_a_typed_answer_chooses_options(asked, text, chosen):
    clue = heard(text, asked)
    assert [asked.labels[place] for place in clue.chosen] == chosen
    assert not clue.budget


@pytest.mark.parametrize(
    "text",
    ["don't care", "dont care", "I do not mind", "no idea", "not sure", "any", "either is fine", "any colour is fine"],
)
@pytest.mark.parametrize("asked", [COLOUR, WATERPROOF])
def test_indifference_chooses_and_refuses_nothing(asked, text):
    clue = heard(text, asked)
    assert (clue.unsure, clue.chosen, clue.volunteers) == (True, None, False)


@pytest.mark.parametrize(
    ("asked", "text", "wanted", "unwanted"),
    [
        (None, "I'm looking for a wooden train for my son", {"wooden", "train", "woodentrain"}, set()),
        (None, "i am looking for something new", set(), set()),
        (None, "dinosuar", {"dinosaur"}, set()),
        (None, "not lego", set(), {"lego"}),
        (None, "a puppet, no plastic or red", {"puppet"}, {"plastic", "red"}),
        (None, "anything but lego", set(), {"lego"}),
        (None, "not lego something wooden", {"wooden"}, {"lego"}),
        (None, "I don't want lego", set(), {"lego"}),
        (None, "not melissa and doug", set(), {"melissadoug"}),
        (None, "no wave", {"nowave", "wave"}, set()),
        (None, "Sesame Street", {"sesame", "street"}, set()),
        (BRAND, "not lego", set(), {"lego"}),
        (BRAND, "don't care but it must be purple", {"purple"}, set()),
        (COLOUR, "purple", {"purple"}, set()),
    ],
)
def test_a_shopper_can_want_and_refuse_what_was_not_offered(asked, text, wanted, unwanted):
    clue = heard(text, asked)
    assert (gists(clue.wanted), gists(clue.unwanted), clue.chosen) == (wanted, unwanted, None)


def test_a_breadcrumb_names_its_shelf():
    assert [term.gist for term in heard("Toys & Games > Puzzles").wanted if term.facet == SHELF] == [
        "games puzzles toys"
    ]


@pytest.mark.parametrize(
    ("text", "budget"),
    [
        ("under 30", Range(0, 30)),
        ("less than $29.99", Range(0, 29.99)),
        ("no more than 1,200 euros", Range(0, 1200)),
        ("max 19,50€", Range(0, 19.5)),
        ("30 dollars tops", Range(0, 30)),
        ("my budget is 40", Range(0, 40)),
        ("I have £25", Range(0, 25)),
        ("between 20 and 40", Range(20, 40)),
        ("$20-$40", Range(20, 40)),
        ("over 20 but under 50", Range(20, 50)),
        ("at least 100", Range(100)),
        ("around 40", Range(30, 50)),
        ("under 5 years", None),
        ("for kids under 5", None),
        ("ages 3 to 5", None),
        ("over 100 pieces", None),
        ("2-4 players", None),
        ("lego 75192", None),
    ],
)
def test_a_budget_is_told_from_other_numbers(text, budget):
    assert heard(text).budget == budget


@pytest.mark.parametrize(
    ("text", "budget"),
    [("20 to 40", Range(20, 40)), ("under 20 and 20 to 40", Range(0, 40)), ("35", Range(0, 35)), ("3", Range(40))],
)
def test_an_answer_about_price_is_a_budget(text, budget):
    assert heard(text, Asked(PRICE, ("under 20", "20 to 40", "over 40"))).budget == budget


@given(st.integers(0, 10**8), st.none() | st.integers(1, 10**8))
def test_a_range_reads_back_from_its_label(cents, more):
    budget = Range(cents / 100, more and (cents + more) / 100)
    assert range_of(str(budget)) == budget


@pytest.mark.parametrize(
    "text", ["my name is Anna", "it's for my daughter Anna", "write to anna@example.com", "I live at 12 Sesame Street"]
)
def test_a_personal_value_is_not_kept_even_if_the_catalogue_has_the_word(text):
    assert not heard(text).volunteers
    assert "anna" in gists(heard("an Anna doll").wanted)


@given(
    st.lists(st.text(max_size=8) | st.sampled_from([*BRANDS, *TAGS, "not", "under", "3", "\ue004", ",", "but"])),
    st.sampled_from([None, BRAND, SIZE, WATERPROOF, Asked(PRICE, ("under 20", "over 20"))]),
)
def test_any_text_gives_only_the_catalogues_own_terms(parts, asked):
    clue = heard(text := " ".join(parts), asked)
    assert {*clue.confirmed, *clue.unwanted} <= MODEL.glossary.ids.keys()
    assert msgspec.json.decode(msgspec.json.encode(clue), type=type(clue)) == clue
    budget, _ = take_budget(text)
    assert budget is None or budget.high is None or budget.low <= budget.high
