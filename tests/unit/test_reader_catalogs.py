import pytest

from ingest.readers import read_items, read_purchases
from ingest.records import RawPurchase
from shared.shopping import Product
from tests.unit.reader_samples import AMAZON_ITEM, ITEMS, MERCHANT, PURCHASES, SHOPIFY, clean, read, workbook


def products(content, **layout):
    return [item.product() for item in clean(content, read_items, **layout)]


def test_a_plain_table_has_its_other_columns_as_attributes():
    assert products(ITEMS) == [
        Product("12", "Fern Kettle", "", ("Home", "Kettles"), {"colour": ("green", "white")}, 1239.5, True),
        Product("13", "Moss Pan", "", ("Home", "Pans"), {}, 12.25, False),
    ]


def test_columns_can_be_mapped_or_set_aside():
    table = "Nummer,Artikel,Spanne\n1,Kanne,0.4"
    assert "not known: Nummer, Artikel, Spanne" in read(table, read_items)[1][0]
    assert products(table, columns={"Nummer": "id", "Artikel": "title", "Spanne": "ignore"}) == [Product("1", "Kanne")]


@pytest.mark.parametrize(
    "cell", ["1239.5", "1239,50", "1,239.50", "1.239,5 €", "$1,239.5", "1\u202f239,50 kr", "CHF 1'239.50", "1.2395E+03"]
)
def test_every_spelling_of_a_price_gives_that_price(cell):
    assert products(f"id;title;price\n1;Kettle;{cell}")[0].price == 1239.5


@pytest.mark.parametrize("cell", ["about 12", "12k", "-3", "inf", "#VALUE!", "1,2,3", "12-15", "1e+999"])
def test_a_price_that_is_none_costs_its_item(cell):
    items, [rejection] = read(f"id;title;price\n1;Kettle;{cell}\n2;Pan;n/a", read_items)
    assert [(item.id, item.price) for item in items] == [("2", None)]
    assert rejection.startswith("2: column 3 (price)")


def test_a_price_that_could_be_either_waits_for_the_option_unless_a_workbook_holds_it_as_a_number():
    table = "id,title,price\n1,Kettle,1.234"
    assert "--decimal" in read(table, read_items)[1][0]
    assert [products(table, decimal=mark)[0].price for mark in ("point", "comma")] == [1.234, 1234]
    assert products(workbook(Items=[["id", "title", "price"], [1, "Kettle", 1.234]]))[0].price == 1.234


def test_shopify_variants_are_one_item_with_what_can_be_bought():
    fern, moss, reed = products(SHOPIFY)
    attributes = {"brand": ("Fernware",), "tags": ("steel", "gift"), "color": ("Green", "White")}
    assert fern == Product("fern", "Fern Kettle", "Quiet & quick", ("Kettles",), attributes, 39.0, True)
    assert (moss.attributes, moss.in_stock) == ({"brand": ("Fernware",)}, True)
    assert not reed.in_stock


def test_the_newer_shopify_headers_give_the_same_items():
    header = "URL handle,Title,Description,Vendor,Type,Tags,Status,Option1 name,Option1 value,Inventory tracker,"
    rows = SHOPIFY.partition("\n")[2].replace(",true,", ",active,").replace(",false,", ",draft,")
    assert products(f"{header}Inventory quantity,Price,Product image URL\n{rows}") == products(SHOPIFY)


def test_a_bad_variant_or_a_missing_title_costs_its_product():
    items, rejections = read(SHOPIFY.replace("41.50", "ask").replace("Moss Pan", ""), read_items)
    assert [item.id for item in items] == ["reed"]
    assert rejections == ["4: column 12 (Variant Price) is not a price", "6: no row of this handle has a title"]


def test_a_merchant_feed_is_grouped_by_item_group():
    kettle, pan = products(MERCHANT)
    attributes = {"brand": ("Fernware",), "color": ("green", "white", "red"), "size": ("S/M", "L")}
    assert kettle == Product("k", "Fern Kettle", "Quiet", ("Home", "Kettles"), attributes, 35.0, True)
    assert (pan.id, pan.description, pan.in_stock) == ("p1", 'A 10" pan', False)


def test_amazon_metadata_loses_its_html_and_a_price_that_is_page_code():
    kettle, other = products([AMAZON_ITEM, AMAZON_ITEM | {"price": ".a-box{margin:10px}"}])
    shelf = ("Home & Kitchen", "Kettles")
    assert kettle == Product("B01", "Fern Kettle & Base", "Quiet\n1.7 l", shelf, {"brand": ("Fernware",)}, 1039.0)
    assert other.price is None


def test_purchases_come_from_a_table_an_array_or_amazon_reviews():
    expected = [RawPurchase("7", "12", "quiet, and quick"), RawPurchase("8", "13")]
    records = [{"reviewerID": "7", "asin": "12", "reviewText": "quiet, and quick"}, {"user_id": "8", "item_id": "13"}]
    assert clean(PURCHASES, read_purchases) == clean(records, read_purchases) == expected


def test_the_format_of_the_items_does_not_bind_their_purchases():
    assert clean(PURCHASES, read_purchases, format="shopify") == clean(PURCHASES, read_purchases)
    assert clean({"user_id": 1, "item_id": 2}, read_purchases, format="shopify") == [RawPurchase(1, 2)]


def test_a_json_item_with_a_fault_is_explained_in_its_own_terms():
    assert read({"id": "k", "asin": "B01", "title": "Kettle", "price": -1}, read_items)[1] == [
        "1: price: expected float >= 0.0"
    ]


def test_a_workbook_number_may_stand_in_any_column():
    book = workbook(Items=[["id", "title", "litres"], [1.5, 2.5, 1.7]])
    assert products(book) == [Product("1.5", "2.5", attributes={"litres": ("1.7",)})]
