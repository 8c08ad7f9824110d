import csv
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runtime.errors import InputError
from tests.reading import saved
from trainer.data.catalogue import ItemFacts
from trainer.item_file import read_items
from trainer.reading import ReadOptions, read_catalogue

FILMS = {"01": ItemFacts("Léon: A, B", ("Action", "Sci-Fi")), "2": ItemFacts("NA")}


def flags(*set_at):
    return "|".join("1" if at in set_at else "0" for at in range(19))


SAME_FILMS = {
    "movies.csv": 'movieId,title,genres\n01,"Léon: A, B",Action|Sci-Fi\n2,NA,(no genres listed)\n',
    "movies.dat": "01::Léon: A, B::Action|Sci-Fi\n2::NA::\n",
    "u.item": f"01|Léon: A, B|01-Jan-1995||link|{flags(1, 15)}\n2|NA|||link|{flags(0)}\n",
    "meta.csv": "item\tcategory\tname\trating\n01\tAction, Sci-Fi\tLéon: A, B\t4\n2\tunknown\tNA\t3\n",
    "films.item": "item_id:token\tmovie_title:token_seq\tclass:token_seq\n01\tLéon: A, B\tAction Sci-Fi\n2\tNA\t\n",
    "films.jsonl": '{"id": "01", "title": "Léon: A, B", "tags": ["Action", "Sci-Fi"]}\n{"id": 2, "title": "NA"}',
    "saved.csv": "\ufeffFilms;;\n;;\nID;Title;Tags\n01;Léon: A, B;Action | Sci-Fi\n;;\n2;NA;\n2;NA;\nTotal;2;\n",
    "lists.csv": "item,title,tags\n01,\"Léon: A, B\",\"['Action', 'Sci-Fi']\"\n2,NA,[]\n",
}


both_routes = pytest.mark.parametrize("read", [read_catalogue, read_items])


@both_routes
@pytest.mark.parametrize("name", SAME_FILMS)
def test_every_form_gives_the_same_catalogue(tmp_path, read, name):
    assert read(saved(tmp_path, SAME_FILMS[name], name)) == FILMS


@both_routes
@pytest.mark.parametrize("above", ["", "\ufeffitem\r\n", "Item ID\n", "Name\n", "entity_id\n", "My places\n\nItems\n"])
@pytest.mark.parametrize(
    "ids", [["maps", "video"], ["noodle bar", "tea room"], ["lamp 1", "lamp 2"], ["a", "b, c", "d"], ["7"]]
)
def test_a_plain_list_has_an_id_on_each_line(tmp_path, read, above, ids):
    assert read(saved(tmp_path, above + "\n\n".join(ids), "items.txt")) == dict.fromkeys(ids, ItemFacts())


def outcome(read, path):
    notes = []
    try:
        return read(path, notes=notes), notes
    except InputError as error:
        return str(error)


CELLS = {
    "ID": st.sampled_from(["007", " 7", "7.0", "", "Total", "ID", "a\xa0b", '="1"', "#REF!"])
    | st.text("aAé,;", max_size=4),
    "name": st.text('ab ,;"\n', max_size=4),
    "Tags": st.text("ab|;, ", max_size=4),
    "retired": st.sampled_from(["", "Yes", "no", "1", "0"]),
    "lat": st.sampled_from(["", "48.137", "-1,5", "NA", "−2"]),
    "lon": st.sampled_from(["", "11.575", "179", "1e1"]),
}


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    rows=st.lists(st.tuples(*CELLS.values()), min_size=1, max_size=5),
    width=st.sampled_from([1, 2, 3, 4, 6]),
    delimiter=st.sampled_from(",;\t|"),
    above=st.sampled_from(["", "\ufeff", "Our items\n\n"]),
    below=st.sampled_from(["", "\n \n", "short\n", 'x,"open\n\n', "a,b,c,d,e,f,g\n"]),
)
def test_both_routes_give_the_same_items_notes_and_messages(tmp_path_factory, rows, width, delimiter, above, below):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(row[:width] for row in [list(CELLS), *rows])
    path = saved(tmp_path_factory.getbasetemp(), above + text.getvalue() + below, "items.csv")
    assert outcome(read_items, path) == outcome(read_catalogue, path)


def test_coordinates_with_either_decimal_mark(tmp_path):
    expected = {"1": ItemFacts(position=(48.137, -11.575)), "2": ItemFacts()}
    assert read_catalogue(saved(tmp_path, "item;lat;lng\n1;48,137;-11,575\n2;;\n")) == expected
    frame = pd.DataFrame({"item": [1, 2], "latitude": [48.137, None], "longitude": [-11.575, None]})
    assert read_catalogue(frame) == expected


def test_the_logs_options_apply_and_notes_say_what_was_used(tmp_path):
    path, notes = saved(tmp_path, "dish,name,price\n1,Crêpe,4\n".encode("cp1252")), []
    assert read_catalogue(path, ReadOptions(item="Dish", encoding="cp1252"), notes=notes) == {"1": ItemFacts("Crêpe")}
    assert notes == ["log.csv: 1 item, from 'dish', 'name'. Not used: 'price'."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title,tags\nA,b\n", "no item column"),
        ("item,title\n1,A\n1,B\n", "line 3: '1' in column 'item' is listed earlier"),
        ("item,lat\n1,2\n", "needs both latitude and longitude"),
        ("item,lat,lon\n1,91,0\n", "line 2: '91' in column 'lat' is not a latitude"),
        ("item,lat,lon\n1,north,5\n", "line 2: 'north' in column 'lat' is not a number"),
        ("item,retired\n1,perhaps\n", "line 2: 'perhaps' in column 'retired' is neither yes nor no"),
    ],
)
@both_routes
def test_a_bad_item_file_is_refused(tmp_path, read, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, text))
