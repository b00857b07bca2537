"""A column is read by one format that fits every cell, or it is refused."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from babel.dates import format_date
from babel.numbers import format_currency, format_decimal

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.cells.reading import ColumnReader
from hetero_bench.data.own.formats.table import Column, texts
from hetero_bench.data.own.settings import Settings
from hetero_bench.records.migrations.files import with_formats
from tests.data.own.samples import contents, read_tables, roles


def read(cells, name="x", known="", **keys):
    column = Column(Path("t.csv"), name, texts(cells), np.arange(1, len(cells) + 1))
    return ColumnReader("edges", [column], Settings(**keys), ",", {}).read(column, known=known)


def refused(action, *arguments, **keys):
    with pytest.raises(UserError) as caught:
        action(*arguments, **keys)
    return caught.value


def readings_of(cells, name):
    """Return the one reading, or those that the keys of a refusal give."""
    try:
        return [read(cells, name)]
    except UserError as error:
        keys = [word for word in shlex.split(error.remedy) if word.startswith(f"dataset.formats.{name}=")]
        return [read(cells, name, formats={name: key.partition("=")[2]}) for key in keys]


def money(currency, locale, kind="standard"):
    return lambda value: format_currency(value, currency, locale=locale, format_type=kind, currency_digits=False)


AMOUNTS = {
    **{locale: lambda v, locale=locale: format_decimal(v, locale=locale) for locale in ("en_US", "de_DE", "fr_FR")},
    "dollars": money("USD", "en_US", "accounting"),
    "euros": money("EUR", "de_DE"),
    "dutch": money("EUR", "nl_NL"),
    "francs": money("CHF", "de_CH"),
    "rupees": money("INR", "en_IN"),
    "reais": money("BRL", "pt_BR"),
    "crowns": money("SEK", "sv_SE"),
    "zloty": money("PLN", "pl_PL"),
    "rand": money("ZAR", "en_ZA"),
    "plain": repr,
    "code after": lambda value: f"{value:,.2f} IDR",
    "Rs.": lambda value: f"{'-' * (value < 0)}Rs.{abs(value):,.2f}",
    "debit": lambda value: f"{abs(value):,.2f} {'DR' if value < 0 else 'Cr'}",
    "minus after": lambda value: f"{abs(value):.2f}{'-' * (value < 0)}",
    "brackets": lambda value: f"$({-value:,.2f})" if value < 0 else f"${value:,.2f}" if value else "$ -",
    "percent": lambda value: f"{value} %",
}


@pytest.mark.parametrize("way", AMOUNTS)
def test_random_amounts_come_back_exactly(way):
    random = np.random.default_rng(0)
    for count, decimals in [(2, 2), (3, 0), (40, 0), (40, 2)]:
        values = (random.choice([-1, 1, 1], count) * 10 ** random.uniform(0, random.integers(4, 9), count)).round(
            decimals
        )
        values[1:][random.random(count - 1) < 0.1] = 0
        readings = readings_of([AMOUNTS[way](value) for value in values.tolist()], "amount")
        assert readings[0].values.tolist() == values.tolist()  # of two keys, the first is for thousands
        assert len(readings) == 1 or not decimals


PATTERNS = [
    *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M", "%d.%m.%Y %H:%M:%S", "%-d.%-m.%Y", "%d/%m/%Y %H:%M"),
    *("%-m/%-d/%Y %-I:%M:%S %p", "%m/%d/%y", "%d-%b-%y", "%d%b%Y", "%B %-d, %Y at %-I:%M%p", "%A, %d %B %Y", "%b %Y"),
    *(
        "%Y%m%d",
        "%Y%m%d%H%M",
        "%Y%m%d%H%M%S",
        "%Y%m%dT%H%M%SZ",
        "%Y%m%dT%H%M",
        "%Y年%-m月%-d日",
        "%d.%m.%Y %H.%M",
        "%d/%m/%Y %Hh%M",
        "%d.%m.%Y %H:%M Uhr",
    ),
    *("%a %b %e %H:%M:%S %Y", "%Y-%m-%d %H:%M:%S.000 UTC"),
]
ZONED = [
    *("%Y-%m-%d %H:%M:%S%z", "%Y-%m-%d %H:%M:%S %Z", "%a %b %d %H:%M:%S %z %Y", "%a, %d %b %Y %H:%M:%S %z"),
    *("%a %b %d %Y %H:%M:%S GMT%z (Eastern Time)", "%d/%b/%Y:%H:%M:%S %z", "%m/%d/%Y %I:%M %p %Z", "%Y%m%dT%H%M%S%z"),
]


@pytest.mark.parametrize("pattern", PATTERNS + ZONED)
def test_random_times_come_back_exactly_or_a_key_of_the_refusal_brings_them(pattern):
    random = np.random.default_rng(0)
    for count in (2, 3, 60):
        moments = pd.to_datetime(random.integers(1.6e9, 1.7e9, count), unit="s", utc=True)
        unit = next((unit for code, unit in {"%S": "s", "%M": "m"}.items() if code in pattern), "D")
        moments = moments.tz_localize(None).to_numpy().astype(f"M8[{unit if re.search('%-?[de]', pattern) else 'M'}]")
        local = pd.to_datetime(moments, utc=True).tz_convert("America/New_York" if pattern in ZONED else "UTC")
        readings = readings_of([moment.strftime(pattern) for moment in local], "when")
        days = moments.astype("M8[s]").astype(int) / 86_400
        assert days.tolist() in [reading.values.tolist() for reading in readings]
        assert len(readings) == 1 or count < 60


@pytest.mark.parametrize("ticks", [[1], [1000], [10**6], [10**9], [1, 1000, 1000]])
def test_unix_time_comes_back_in_any_unit(ticks):
    seconds = np.random.default_rng(0).integers(1e9, 1.8e9, 30)
    reading = read((seconds * np.resize(ticks, 30)).tolist())
    assert (reading.kind, (reading.values * 86_400).round().tolist()) == ("date", seconds.tolist())


@pytest.mark.parametrize("locale", ["de_DE", "fr_FR", "es_ES"])
def test_a_locale_reads_the_names_of_its_months(locale):
    days = pd.date_range("2024-01-01", periods=24, freq="15D")
    cells = [format_date(day, "long", locale=locale) for day in days]
    assert refused(read, cells).key == "dataset.formats"
    assert read(cells, formats={"x": locale}).values.tolist() == list(range(19723, 19723 + 360, 15))


@pytest.mark.parametrize(
    "cells",
    [
        ["$5.50", "€7.25", "$1.10"],
        ["5.5%", "0.07", "6.5%"],
        ["1.25", "1,25", "3.5"],
        ["900.5", "1.2k", "17.5"],
        ["12.5 kg", "3.5 kg", "7.5 lb"],
        ["2.756", "538"],
        ["2024-03-01 10:00 IST", "2024-03-02 11:00 IST"],
        ["2024-03-01 10:00+02:00", "2024-03-02 11:00"],
        ["2024-03-01 10:00", "2024-03-02 25:00", "2024-03-03 10:00"],
        ["2024-03-01", "16/03/2024", "2024-03-05"],
        ["13/01/2024", "01/13/2024", "14/01/2024"],
        ["31/02/24", "01/03/24", "15/03/24"],
        ["20240301", "20240231", "20240305"],
        ["45356", "45357", "16/03/2024"],
    ],
)
def test_a_column_that_no_one_format_fits_is_refused(cells):
    assert refused(read, cells).key == "dataset.formats"


@pytest.mark.parametrize(
    "cells",
    [
        [*map(str, range(10115, 10215, 2)), "K1A 0B1", "SW1A 1AA"],
        [*map(str, range(10115, 10215, 2)), "10115-1234"],
        [f"A{number}" for number in range(40)],
        [f"E{number}.9" for number in range(20)] + [f"J{number}.1" for number in range(20)],
        [f"INV-2024-{number:04}" for number in range(40)],
        [f"10.0.{number}.7" for number in range(40)],
        ["18-25", "26-35", "36-45"],
        ["a-b", "a-b", "a-b"],
    ],
)
def test_codes_are_text(cells):
    assert read(cells).kind == "text"


def test_the_format_of_a_training_settles_only_a_doubt():
    assert read(["1.500", "20"], known="de_DE").values.tolist() == [1500, 20]
    assert read(["1.5", "20"], known="de_DE").values.tolist() == [1.5, 20]
    assert read(["01/02/1970"], known="%m/%d/%Y %H:%M").values.tolist() == [1]
    assert read(["13/01/1970"], known="%m/%d/%Y").values.tolist() == [12]


def test_a_model_of_an_earlier_release_settles_a_doubt_as_it_did():
    rules = [{"kind": "number", "day_first": None}, {"kind": "date", "day_first": False, "year_first": False}]
    edges = {"numbers": [], "time": "date", "date_order": "day_first"}
    preparation = with_formats({"preparation": {"rules": rules, "edges": edges}})["preparation"]
    number, date = (rule["format"] for rule in preparation["rules"])
    assert read(["1.125", "2"], known=number).values.tolist() == [1.125, 2]
    assert read(["01/02/1970"], known=date).values.tolist() == [1]
    assert read(["01/02/1970"], known=preparation["edges"]["formats"]["date"]).values.tolist() == [31]


RANDOM = np.random.default_rng(0)
NODES = pd.DataFrame({"id": range(300), "class": np.arange(300) % 2})
PAIRS = pd.DataFrame(RANDOM.integers(300, size=(900, 2)), columns=["source", "target"])


@pytest.fixture
def graph_of(tmp_path):
    def graph_of(edges=PAIRS, nodes=NODES, **keys):
        return read_tables(tmp_path, nodes.to_csv(index=False), edges.to_csv(index=False), **keys)

    return graph_of


@pytest.mark.parametrize(
    "labels", [18 + NODES.id % 60, NODES.id % 101, 5 * (NODES.id % 21), (NODES.id % 30).astype(str) + "0%"]
)
def test_a_quantity_is_no_label_until_a_key_says_so(graph_of, labels):
    nodes = NODES.assign(**{"class": labels})
    assert "dataset.categories=class" in str(refused(graph_of, nodes=nodes))
    assert graph_of(nodes=nodes, categories="class").num_classes == labels.nunique()


def test_classes_may_be_numbered(graph_of):
    assert graph_of(nodes=NODES.assign(**{"class": NODES.id % 42})).num_classes == 42


def test_minus_one_beside_zero_and_one_needs_a_key_unless_most_nodes_have_it(graph_of):
    assert refused(graph_of, nodes=NODES.assign(**{"class": NODES.id % 3 - 1})).key == "dataset.unlabeled"
    assert graph_of(nodes=NODES.assign(**{"class": NODES["class"].where(NODES.id < 40, -1)})).num_classes == 2


def test_numbers_called_time_that_do_not_order_the_rows_may_be_durations(graph_of):
    edges = PAIRS.assign(time=np.arange(900) * 7 % 90 + 3)
    assert refused(graph_of, edges).key == "dataset.time"
    assert roles(graph_of(edges, time=False))["time"] == "number"
    assert roles(graph_of(edges, time="time"))["time"] == roles(graph_of(edges.sort_values("time")))["time"] == "time"


def test_the_ends_are_the_two_columns_of_nodes(graph_of):
    edges = pd.DataFrame({"day": "2024-03-01", "payer": PAIRS.source, "sum": 1.5, "payee": PAIRS.target})
    assert contents(graph_of(edges, directed=True)) == contents(graph_of(directed=True))
    assert refused(graph_of, edges, bipartite=True).key == "dataset.source"


@pytest.mark.parametrize("films", [40, 300, 500])
def test_features_of_the_other_kind_never_go_to_the_listed_one(graph_of, tmp_path, films):
    edges = pd.DataFrame({"user": np.arange(1500) % 300, "film": np.arange(1500) * 7 % films})
    for key in ("id", "film_id"):
        pd.DataFrame({key: range(films), "length": np.arange(films) / 7}).to_csv(tmp_path / "x.csv", index=False)
        assert refused(graph_of, edges, bipartite=True, features=tmp_path / "x.csv").key == "dataset.features"
    pd.DataFrame({"user_id": range(300), "age": np.arange(300) / 7}).to_csv(tmp_path / "x.csv", index=False)
    assert "age" in graph_of(edges, bipartite=True, features=tmp_path / "x.csv").feature_names


@pytest.mark.parametrize(
    "keys",
    [
        ["dataset.formats.Größe=de_DE", "+dataset.formats.paid_on=%d/%m/%Y"],
        ["dataset.decimal=comma", "dataset.formats={paid on:'%d/%m/%Y'}"],
    ],
)
def test_the_command_takes_formats_and_shows_what_it_read(cli, keys):
    edges = PAIRS.assign(**{"Größe": ["2.756", "538"] * 450, "paid on": ["01/02/2024", "03/04/2024"] * 450})
    edges.to_csv("e.csv", index=False)
    NODES.to_csv("n.csv", index=False)
    words = ["metrics", "dataset=files", "dataset.nodes=n.csv", "dataset.edges=e.csv", "dataset.label=class"]
    assert "dataset.formats.Größe=de_DE" in cli.error(*words)
    assert "paid_on" in cli.error(*words, *keys, "dataset.formats.payed_on=de_DE")
    job = cli(*words, *keys)
    assert [list(column.values()) for column in json.loads((job.folder / "result.json").read_text())["columns"]][
        -2:
    ] == [
        ["edges", "Größe", "number", "de_DE", 538, 2756],
        ["edges", "paid on", "time", "%d/%m/%Y", "2024-02-01T00:00:00Z", "2024-04-03T00:00:00Z"],
    ]
    assert re.search(r"Größe +number +de_DE +538 +2756", job.err)
