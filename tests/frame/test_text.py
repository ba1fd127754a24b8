"""Real files as people save them: the clean result, or a message that names the cause."""

import polars as pl
import pytest
from helpers import METHODS, ROOT, call, mixed_frame, read, row

import polars_copula as copula

CSV = (ROOT / "data" / "penguins.csv").read_text()
PENGUINS = read("penguins")
MASS = pl.col("body_mass_g")


def analyse(text, x="bill_length_mm", y="sex", method="cdcov", **reading):
    return row(call(method, pl.read_csv(text.encode(), **reading), x, y))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("\ufeff" + CSV, {}),
        (CSV.replace("\n", "\r\n"), {}),
        (CSV + ",,,,,,,\n" * 3, {}),
        (PENGUINS.write_csv(quote_style="non_numeric"), {}),
        (PENGUINS.write_csv(null_value="NA"), {"null_values": "NA"}),
        (
            PENGUINS.write_csv(separator=";", decimal_comma=True),
            {"separator": ";", "decimal_comma": True},
        ),
    ],
    ids=["bom", "crlf", "empty rows", "quoted", "NA", "European"],
)
def test_files_that_are_read_rightly_give_the_clean_result(text, reading, method):
    clean = analyse(CSV, y="species", method=method)
    assert analyse(text, y="species", method=method, **reading) == clean


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("text", "reading", "cure"),
    [
        *(
            (PENGUINS.write_csv(null_value=marker), {}, f"{marker!r} for missing")
            for marker in ("NA", "N/A", "?", "-", "#N/A", "NULL", ".")
        ),
        (
            PENGUINS.write_csv(separator=";", decimal_comma=True),
            {"separator": ";"},
            "decimal_comma",
        ),
        (CSV.replace(",", ", ").replace(", ", ",", 7), {}, "strip_chars"),
        (PENGUINS.write_csv(null_value="unknown"), {}, "'unknown', which is no number"),
        (CSV.replace(",39.1,", ",<40,", 1), {}, "such as '<40'"),
    ],
    ids=range(11),
)
def test_numbers_read_as_text_are_never_labels(text, reading, cure, method):
    result = analyse(text, y="species", method=method, **reading)
    assert result["p_value"] is result["statistic"] is None
    assert "'bill_length_mm' holds numbers as text" in result["note"]
    assert cure in result["note"]


@pytest.mark.parametrize("separator", [";", "\t", "|"])
def test_a_wrong_separator_is_named(separator):
    with pytest.raises(pl.exceptions.ColumnNotFoundError, match="right separator="):
        analyse(PENGUINS.write_csv(separator=separator))


def test_spaces_and_capitals_in_the_header_are_shown():
    with pytest.raises(pl.exceptions.ColumnNotFoundError, match="did you mean ' sex'"):
        analyse(CSV.replace(",", ", "), x="species")
    with pytest.raises(pl.exceptions.ColumnNotFoundError, match="did you mean 'BILL_LENGTH_MM'"):
        analyse(CSV.upper())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PENGUINS.write_csv(null_value="NA"), "'NA' counts as a label of 'sex'"),
        (PENGUINS.write_csv(quote_style="always"), "'' counts as a label of 'sex'"),
        (CSV.replace(",male,", ",male ,", 9), "differ only in spaces, such as 'male '"),
        (CSV.replace(",male,", ",Male,", 9), "differ only in case"),
        (CSV.replace(",male,", ",mâle,").replace("â", "a\u0302", 9), "or Unicode form"),
    ],
    ids=["NA", "quoted", "spaces", "case", "accents"],
)
def test_untidy_labels_are_tested_with_a_caution(text, cause, method):
    result = analyse(text, x="island", method=method)
    assert cause in result["note"]
    assert result["p_value"] is not None


@pytest.mark.parametrize(
    "template",
    ["{}", " {} ", "${}", "{} €", "{}%", "({})", "-{}", "1,{}.50", "{}e-3", "<{}", "{} kg", "{}mm"],
)
def test_ways_to_write_a_number(template):
    frame = PENGUINS.with_columns(text=pl.format(template, MASS // 1000))
    assert "numbers as text" in row(copula.cdcov(frame, "text", "year"))["note"]


@pytest.mark.parametrize(
    "form", ["%F", "%d/%m/%Y", "%d.%m.%y", "%FT%TZ", "%Y-%m", "%H:%M", "%d %b %Y", "%B %d, %Y"]
)
def test_ways_to_write_a_date(form):
    frame = PENGUINS.with_columns(text=pl.datetime("year", 3, 4, MASS // 1000).dt.to_string(form))
    assert "dates or times as text" in row(copula.cdcov(frame, "text", MASS))["note"]


def test_labels_may_start_with_a_digit():
    ordinal = pl.col("year").replace_strict({2007: "1st", 2008: "2nd", 2009: "3rd"})
    assert row(copula.cdcov(PENGUINS, ordinal, MASS))["note"] is None


def test_identifiers_are_noted_and_a_cast_makes_them_labels():
    cars = read("auto_mpg")
    noted = row(copula.cdcov(cars, "name", "mpg"))
    assert noted["p_value"] is None
    assert "'name' are mostly distinct" in noted["note"]
    assert "pl.Categorical" in noted["note"]
    cast = row(copula.cdcov(cars, pl.col("name").cast(pl.Categorical), "mpg"))
    assert (cast["note"], cast["p_value"] < 0.01) == (None, True)


def test_samples_may_be_named_by_numbers_in_text():
    as_text = copula.ced(PENGUINS, MASS, sample=pl.col("year").cast(pl.String))
    assert as_text.equals(copula.ced(PENGUINS, MASS, sample="year"))


def test_text_is_judged_in_each_group_and_inside_structs():
    frame = mixed_frame(120).with_columns(
        pl.when(pl.col("arm") == "u").then("label").otherwise(pl.col("six").cast(pl.String))
    )
    result = copula.cdcov(frame, pl.struct("label", "a").alias("s"), "b", group_by="arm")
    assert result["p_value"].is_null().to_list() == [False, True]
    assert result["note"][0] is None
    assert result["note"][1].startswith("'s.label' holds numbers as text")
