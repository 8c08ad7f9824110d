import datetime
import gzip
import io
import json
import zipfile

import openpyxl
import pandas as pd
import pytest

from runtime.errors import InputError
from tests.reading import CLEAN, CLEAN_ROWS, read_text, rows_of, saved
from trainer.reading import ReadOptions, read_log
from trainer.reading.formats import files

HEADER, *LINES = CLEAN.splitlines()
BODY = "\n".join(LINES) + "\n"
GRID = [line.split(",") for line in CLEAN.splitlines()]


def clean_frame():
    return pd.read_csv(io.StringIO(CLEAN), dtype=str, keep_default_na=False).astype({"rating": float})


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


SAME_LOG = {
    "clean.csv": CLEAN,
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "pipes.txt": CLEAN.replace(",", "|"),
    "semicolons.csv": CLEAN.replace(",", ";").replace("4.5", "4,5"),
    "sep-line.csv": "sep=;\n" + CLEAN.replace(",", ";"),
    "bom-crlf.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "titles.csv": "Ratings, spring\nExported:,today\n\n" + CLEAN,
    "empty-rows.csv": "\n" + CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "footer.csv": CLEAN + "Total,,12.5,,\n* four votes\n",
    "sums.csv": CLEAN + "Total,1234,12.5,,\n",
    "average.csv": CLEAN + "Average,3,3.1,,\n",
    "formulas.csv": CLEAN.replace("007,", '="007",'),
    "database-nulls.csv": CLEAN.replace("rainy,\n", "rainy,\\N\n"),
    "padded.csv": CLEAN.replace(",", " , "),
    "quoted.csv": "\n".join(",".join(f'"{cell}"' for cell in row) for row in GRID),
    "space-then-quote.csv": "\n".join(", ".join(f'"{cell}"' for cell in row) for row in GRID),
    "trailing-delimiter.csv": CLEAN.replace("\n", ",\n"),
    "trailing-delimiter-in-rows.csv": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "short-row.csv": CLEAN.replace("rainy,\n", "rainy\n"),
    "joined-files.csv": "\n".join([HEADER, *LINES[:2], HEADER, *LINES[2:]]),
    "joined-boms.csv": "\n".join(["\ufeff" + HEADER, *LINES[:2], "\ufeff" + HEADER, *LINES[2:]]),
    "names.csv": "User ID,movieId,Stars (1-5),weather,company\n" + BODY,
    "recbole.inter": "user_id:token,item_id:token,rating:float,weather:token,company:token\n" + BODY,
    "lines.jsonl": clean_frame().to_json(orient="records", lines=True),
    "array.json": clean_frame().to_json(orient="records", indent=2),
    "table.parquet": clean_frame().to_parquet(),
    "indexed.parquet": clean_frame().set_index(["user", "item"]).to_parquet(),
    "book.xlsx": workbook(Notes=[["about this file"]], Data=[[], ["Ratings"], *([None, *row] for row in GRID)]),
    "log.csv.gz": gzip.compress(CLEAN.encode()),
    "one.zip": zipped({"d/log.csv": CLEAN, "d/README.txt": "hello", "__MACOSX/d/._log.csv": "x"}),
    "movielens.zip": zipped({"d/ratings.csv": CLEAN, "d/movies.csv": "movieId,title\n1,A\n"}),
}


@pytest.mark.parametrize("name", SAME_LOG)
def test_every_form_gives_the_same_log(tmp_path, name):
    log = read_text(tmp_path, SAME_LOG[name], name).log
    assert rows_of(log) == CLEAN_ROWS
    assert (log.users, log.items) == (["007", "7", "ann"], ["12345678901234567890", "NA", "café"])
    assert log.context["left_out"] == []


def test_an_item_may_be_called_total(tmp_path):
    assert read_text(tmp_path, "user,item\n1,Total\n1,Shell\n").log.items == ["Shell", "Total"]
    assert len(read_text(tmp_path, "user,item\n1,Total\n2,Total\n").log) == 2


def test_ids_that_only_look_alike_stay_apart_and_are_reported(tmp_path):
    reading = read_text(tmp_path, "user,item\nAna,caf\xe9\nana,cafe\u0301\nbo,tea\n")
    assert (len(reading.log.users), len(reading.log.items)) == (3, 3)
    assert all(f"Kept apart 1 ID in '{column}'" in reading.summary for column in ("user", "item"))


def test_a_dataframe_is_read_and_left_unchanged():
    frame = clean_frame().astype({"weather": "category", "company": object}).set_axis([5, 5, 2, 1])
    before = frame.copy()
    assert rows_of(read_log(frame).log) == CLEAN_ROWS
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("delimiter", ["::", "\t", ",", " "])
def test_movielens_files_have_no_header_and_a_timestamp(tmp_path, delimiter):
    text = "1,10,5,978300760\n2,20,3,978302109\n1,20,4,978390000\n".replace(",", delimiter)
    reading = read_text(tmp_path, text, "ratings.dat")
    assert [row[:3] for row in rows_of(reading.log)] == [("1", "10", 5), ("2", "20", 3), ("1", "20", 4)]
    assert reading.log.time_s.tolist() == [978300760, 978302109, 978390000]
    assert "There is no header" in reading.summary


def test_decimal_commas_in_every_row_are_not_taken_for_delimiters(tmp_path):
    for header in ("", "user;item;rating\n"):
        log = read_text(tmp_path, header + "1;10;3,5\n2;20;4,5\n").log
        assert rows_of(log) == [("1", "10", 3.5, {}), ("2", "20", 4.5, {})]
    with pytest.raises(InputError, match="no item column among 'wer', 'was', 'Note'"):
        read_text(tmp_path, "wer;was;Note\n1;10;3,5\n2;20;4,5\n")


LAYOUT_ROWS = [
    ("1", "a", 5, {"time": "day", "place": "home"}),
    ("1", "a", 5, {"time": "night", "place": "work"}),
    ("2", "a", 3, {"time": "day"}),
]
LOOSE = "user,item,rating,Dimension,Condition\n"


@pytest.mark.parametrize(
    "text",
    [
        "User, Item, Rating, time:day, time:night, place:home, place:na, place:work\n"
        "1,a,5,1,0,1,0,0\n1,a,5,0,1,0,0,1\n2,a,3,1,0,0,1,0\n",
        LOOSE + "1,a,5,time,day\n1,a,5,place,home\n1,a,5,time,night\n1,a,5,place,work\n2,a,3,time,day\n",
        LOOSE
        + "1,a,5,time,day\n1,a,5,time,night\n2,a,3,time,day\n1,a,5,place,home\n1,a,5,place,work\n2,a,3,place,NA\n",
    ],
    ids=["binary", "loose", "loose-sorted-by-dimension"],
)
def test_carskit_layouts(tmp_path, text):
    assert rows_of(read_text(tmp_path, text).log) == LAYOUT_ROWS


def test_deepcarskits_derived_columns_are_not_context(tmp_path):
    text = "user_id:token,item_id:token,label:float,time:token,contexts:token,uc_id:token\n1,a,1,x,x,1_x\n2,a,0,y,y,2_y"
    log = read_text(tmp_path, text, "log.inter").log
    assert rows_of(log) == [("1", "a", 1, {"time": "x"}), ("2", "a", 0, {"time": "y"})]
    assert log.context["left_out"] == ["contexts", "uc_id"]


def test_typed_ids_keep_their_digits(tmp_path):
    big = 2**62 + 1
    frame = pd.DataFrame({"user": pd.array([big, None, 7], "Int64"), "item": [1.0, 2.0, 3.0]})
    lines = "\n".join(json.dumps(row) for row in [{"user": big, "item": 1}, {"item": 2}, {"user": "7", "item": 3}])
    for data in (frame, saved(tmp_path, frame.to_parquet(), "a.parquet"), saved(tmp_path, lines, "a.jsonl")):
        assert rows_of(read_log(data).log) == [(str(big), "1", None, {}), ("7", "3", None, {})]


def test_json_context_may_be_nested(tmp_path):
    text = '{"user": 1, "item": 2, "context": {"sky": "clear"}}\n{"user": 1, "item": 2, "context": {"sky": "grey"}}'
    assert [row[3] for row in rows_of(read_text(tmp_path, text, "a.jsonl").log)] == [{"sky": "clear"}, {"sky": "grey"}]


def test_a_sheet_with_numbers_dates_and_a_header_on_two_rows(tmp_path):
    when = datetime.datetime(2024, 5, 31, 18, 30)
    rows = [
        [None, "Restaurant", None, None],
        ["UserID", None, "Rating", "when"],
        [1, "a ", 4, when],
        [2.0, 5, 2.5, when],
    ]
    log = read_text(tmp_path, workbook(S=rows), "a.xlsx").log
    assert [row[:3] for row in rows_of(log)] == [("1", "a", 4), ("2", "5", 2.5)]
    assert log.time_s.tolist() == [when.replace(tzinfo=datetime.UTC).timestamp()] * 2


def test_a_sheet_or_a_member_is_chosen_by_name(tmp_path):
    book = saved(tmp_path, workbook(Old=GRID[:2], New=GRID), "a.xlsx")
    archive = saved(tmp_path, zipped({"d/old.csv": HEADER, "d/new.csv": CLEAN}), "a.zip")
    for reading in (read_log(book, ReadOptions(sheet="new")), read_log(book / "New"), read_log(archive / "new.csv")):
        assert rows_of(reading.log) == CLEAN_ROWS
    with pytest.raises(InputError, match=r"'Old', 'New'. Choose one with --sheet"):
        read_log(book)
    with pytest.raises(InputError, match="has no sheet 'Newer'"):
        read_log(book / "Newer")
    with pytest.raises(InputError, match=r"several data files.*'d/old.csv', 'd/new.csv'"):
        read_log(archive)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_need_the_option(tmp_path, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read_text(tmp_path, CLEAN.encode(encoding))
    assert rows_of(read_text(tmp_path, CLEAN.encode(encoding), encoding=encoding).log) == CLEAN_ROWS


REFUSED = [
    ("a.csv", "", "has no rows"),
    ("a.csv", HEADER, "has a header and no rows"),
    ("a.csv", "who,item\nann,a\n", "no user column, unless it is 'who'. Name it with --user"),
    ("a.csv", "user,movie,book\nann,a,b\n", "could be any of 'movie', 'book'. Name it with --item"),
    ("a.csv", "user,item,sky,Sky\n1,2,3,4\n", "two columns named 'Sky'"),
    (
        "a.csv",
        'Title\n\nuser,item,rating\n1,"a\nb",4\n\n2,c,good\n',
        "line 7: 'good' in column 'rating' is not a number",
    ),
    ("a.csv", "user,item,rating\n1,a,4\n2,b,3,5\n", "line 3: 4 cells under 3 column names"),
    ("a.csv", 'user,item,sky\n1,a,x\n2,b,"y\n3,c,z\n', "line 3: a quote is not closed"),
    ("a.csv", "user,item\n1,a\n1.23457E+15,b\n", "line 3: .* has lost digits"),
    ("a.csv", f"user,item\n1,{'x' * 2000}\n", "line 2: .* over 1,024 characters"),
    ("a.csv", "user,item\n1,\n,2\n", "no row with both a user and an item"),
    ("a.csv", "user,item,t:a,t:b\n1,2,1,0\n1,2,1,1\n", "line 3: .* second condition of 't'"),
    ("a.csv", "user,item," + ",".join(f"c{n}" for n in range(5000)), "5,002 columns; the limit is 4,096"),
    ("a.jsonl", '{"user": 1, "item": 2}\n\n{"user": 1,', "line 3: not valid JSON"),
    ("a.jsonl", '{"user": 1, "item": 2}\n3', "line 2: expected a JSON object"),
    ("a.jsonl", '{"user": "\\ud800", "item": 2}', "not valid Unicode"),
    ("a.json", "[" * 100_000, "nested too deeply"),
    ("a.xlsx", workbook(S=[["user", "item"], [1, 2], [12345678901234567890, 2]]), "row 3: .* has lost digits"),
    ("a.xlsx", workbook(S=GRID)[:500], "not a readable workbook"),
    ("a.parquet", clean_frame().to_parquet()[:500], "not a readable Parquet file"),
    ("a.parquet", clean_frame().to_parquet(compression=None).replace(b"sunny", b"sunn\xf3"), "Invalid UTF8"),
    ("a.zip", zipped({"a.csv": CLEAN})[:50], "cannot be unpacked"),
    ("a.csv.gz", gzip.compress(CLEAN.encode())[:50], "cannot be unpacked"),
]


@pytest.mark.parametrize(("name", "content", "message"), REFUSED, ids=[case[2] for case in REFUSED])
def test_a_bad_file_gets_a_message_that_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, content, name)


def test_a_missing_file_or_column_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*gone.csv: No such file"):
        read_log(tmp_path / "gone.csv")
    with pytest.raises(InputError, match="no column 'mark' for --rating"):
        read_text(tmp_path, CLEAN, rating="mark")


def test_an_archive_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 50)
    with pytest.raises(InputError, match="unpacks to over 50 bytes"):
        read_text(tmp_path, zipped({"a.csv": CLEAN}), "a.zip")
