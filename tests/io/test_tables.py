import csv
import io
import resource
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hqrecog.cli.output import csv_line
from hqrecog.core.errors import InputError
from hqrecog.io.boxes import read_boxes
from hqrecog.io.columns import read_regression, read_residuals
from hqrecog.io.tables import MOST_BYTES

seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "t.csv"

    def write(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def ignore(message):
    pass


@pytest.mark.parametrize(
    "text",
    [
        "1.5\n-2.25\n3",
        "my residuals\n1.5\n-2.25\n3\n",
        "r\n1,5\n-2,25\n3\n",
        "r\n1,5\n-2,25\n3,0\n",
        "1,5\n-2,25\n3\n",
        'r\n"1,5"\n"-2,25"\n"3,0"\n',
        "Report, 2024\n\nr\n(mm)\n1.5\n-2.25\n3\n",
        "# a, b\n# r\n1.5\n# pause\n-2.25\n3\n",
        "```csv\nr\n1.5e0\n−2.25\n３\n```\n",
        "r\n1.5\n(2.25)\n3\n",
        "r,\n1.5,\n-2.25,\n3,\n,\n",
        ",0\n0,1.5\n1,-2.25\n2,3\n",
        ",r\n7,1.5\n2,-2.25\n40,3\n",
        '"x"\n"1" 1.5\n"2" -2.25\n"3" 3\n',
        '"","x"\n"1",1.5\n"2",-2.25\n"3",3\n',
        "sep=;\nname;r\na b;1,5\nc,d;-2,25\ne;3\nTotal;2,25\n",
        'when,r,note\n2020-01-01 10:00,1.5,"a\nb"\n2020-01-02 10:00,-2.25\n2020-01-03 10:00,3,\n',
        "  a    1,5\n  b  -2,25\n  c\t3\n",
    ],
)
def test_forms_of_one_column(write, text):
    assert read_residuals(write(text), None, ignore).values.ravel().tolist() == [1.5, -2.25, 3]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a,b\n1,"1,234"\n2,"5,678.5"\n', [1234, 5678.5]),
        ('a,b\n1.5,"1,234"\n2,"5,678"\n', [1234, 5678]),
        ("a;b\n1;1,234\n2;5,678\n", [1.234, 5.678]),
        ("a;b\n1;1.234\n2;5.678,5\n", [1234, 5678.5]),
        ("a;b\n1;1.234\n2;5.678\n", [1.234, 5.678]),
        ("a\tb\n1\t1\u202f234,5\n2\t5 678\n", [1234.5, 5678]),
        ("a b\n1,5 2,5\n3,5 4,5\n", [2.5, 4.5]),
        ("a, b\n1, 5\n2, 25\n", [5, 25]),
        ("a,b\n1,5\n2,25\n", [5, 25]),
        ("# a b\n1 5\n2 25\n", [5, 25]),
        ("a b\n1 1 5\n2 2 25\n", [5, 25]),
    ],
)
def test_commas_and_points(write, text, expected):
    assert read_residuals(write(text), "B", ignore).values.ravel().tolist() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no data rows"),
        ("a\nb\nc\n", "no numbers"),
        ("1,5\n2,25\n", "1,5 may be one number or two"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "row 1 has 4 cells for 2 columns"),
        ("1,5,-0,5\n3,5,4,5\n", "commas both in and between"),
        ("a\tb\n1,234\t1\n5,678\t2\n", "may be a decimal or thousands"),
        ("a;b\n1,5;1\n2.5;2\n", "mixes decimal points and decimal commas"),
        ('a,b\n1,2\n3,"4\n5,6\n7,8\n', "row 2 has a quote that is never closed"),
        ('a,b\n1,2\n3,"4\n5,6\n7,8"\n9,9\n', "row 2 has a quote that is never closed"),
        ("знак,вес\nстоп,1\nуступи дорогу,2\n".encode("cp1251"), "save it as CSV, in UTF-8"),
        (b"PK\3\4" + bytes(40), "not a text table"),
    ],
)
def test_refusals(write, content, message):
    with pytest.raises(InputError, match=rf"t\.csv: .*{message}"):
        read_residuals(write(content), "1", ignore)


def test_skipped_values_are_counted_and_keep_their_row_numbers(write):
    notes = []
    table = read_residuals(write("r\nn/a\n1\n\n2\ninf\nabout 3\n4\n5\n6\n\n"), None, notes.append)
    assert (table.values.ravel().tolist(), table.rows.tolist()) == ([1, 2, 4, 5, 6], [2, 3, 6, 7, 8])
    assert [note.split(": ", 1)[1] for note in notes] == [
        "skipped 1 empty row",
        "skipped 3 rows with no number in r (row 1: n/a)",
    ]


@pytest.mark.parametrize(
    ("header", "expected"),
    [("rownames,a,y", ["a"]), (",a,y", ["a"]), ("day,a,y", ["day", "a"]), ("x,a,y", ["x", "a"])],
)
def test_a_row_counter_is_no_predictor(write, header, expected):
    assert read_regression(write(f"{header}\n1,5,2\n2,3,4\n3,9,1\n"), "y", [], ignore).names[1:] == expected


def test_a_counting_column_is_the_predictor_when_it_is_the_only_one(write):
    assert read_regression(write("day,y\n1,5\n2,3\n3,9\n"), "y", [], ignore).names == ["y", "day"]


@seeded
@given(
    rows=st.integers(2, 4).flatmap(
        lambda width: st.lists(st.lists(st.floats(-1e7, 1e7), min_size=width, max_size=width), min_size=3, max_size=8)
    ),
    form=st.sampled_from(["%.2f", "%.4f", "%.3e", "%.0f"]),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,"]),
    title=st.sampled_from(["", "# made by hand\n", "A long title\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_dialect_reads_back(write, rows, form, marks, title, encoding, ending, quoting):
    names, text = ["Größe", "é", "c", "d"][: len(rows[0])], io.StringIO()
    cells = [[(form % value).replace(".", marks[1]) for value in row] for row in rows]
    csv.writer(text, delimiter=marks[0], quoting=quoting, lineterminator="\n").writerows([names, *cells])
    path = write((title + text.getvalue()).replace("\n", ending).encode(encoding))
    table = read_regression(path, "größe", names[1:], ignore)
    assert table.values.tolist() == [[float(form % value) for value in row] for row in rows]


@seeded
@given(st.lists(st.sampled_from([*'015,,;\t \n\n".-#\0é', "path", "x1", "a.png", "nan"]), max_size=30).map("".join))
def test_any_text_is_read_or_refused_clearly(write, text):
    path = write(text)
    with suppress(InputError):
        assert len(read_residuals(path, None, ignore).values)
    with suppress(InputError):
        assert all(entry.path or entry.error for entry in read_boxes(path, ignore))


def test_a_huge_table_is_refused_under_a_memory_cap(run, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))

    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(16 * MOST_BYTES)
    assert "huge.csv: is larger than the limit" in run("scale", "huge.csv", status=1, preexec_fn=cap).stderr
    with (tmp_path / "huge.csv").open("rb") as file:
        assert "input: is larger than the limit" in run("scale", "-", status=1, preexec_fn=cap, stdin=file).stderr


def boxes(path):
    return [(e.path.removeprefix(f"{path.parent}/"), e.label, e.box) for e in read_boxes(path, ignore)]


@pytest.mark.parametrize(
    "text",
    [
        "path,label,x1,y1,x2,y2\nd/a b.png,007,1,2,30,40.5\n/b.png,NA\n",
        "Boxes by path\n\n;Y2;X2;Y1;X1;Label; Path \n0;40,5;30;2;1,0;007;d\\a b.png\n1;;;;;NA;/b.png\n",
        'path label x1 y1 x2 y2\n"d/a b.png" 007 1 2 30 40.5\n/b.png NA\n',
        "d/a b.png,007,1,2,30,40.5\n/b.png,NA,,,,\n",
        "filename,width,height,class,xmin,ymin,xmax,ymax\nd/a b.png,90,90,007,1,2,30,40.5\n/b.png,9,9,NA\n",
        "Image,Class,Left,Top,Right,Bottom\nd/a b.png,007,1,2,30,40.5\n/b.png,NA\n",
        "file,label,x,y,w,h,Roi.X1\nd/a b.png,007,1,2,29,38.5,5\n/b.png,NA\n",
        'key,path,label,x,y,width,height,"taken\nby"\n#,d/a b.png,007,1,2,29,38.5,"a,\nb"\n"# 2",/b.png,NA\n',
    ],
)
def test_forms_of_boxes(write, text):
    found = boxes(write(text))
    assert found == [("d/a b.png", "007", (1, 2, 30, 40.5)), ("/b.png", "NA", None)]
    assert isinstance(found[0][2][0], int)


def test_paths_alone(write):
    assert boxes(write("path\na, b.png\n#1.png\n")) == [("a, b.png", None, None), ("#1.png", None, None)]


def test_bad_rows_are_named_and_the_rest_go_on(write):
    rows = ["a,9,1,2,5", "a,1,1,1,5", "a,1,1,,5", "a,1,b,2,5", ",1,1,2,5", "a,1,5,1,2,5", "a,-1,1,2,5"]
    entries = list(read_boxes(write("\n".join(["path,x1,y1,x2,y2", *rows])), ignore))
    causes = ["reversed", "empty", "no x2", "y1 is not a number", "no path", "6 cells"]
    for number, (entry, cause) in enumerate(zip(entries[:-1], causes, strict=True), 1):
        assert cause in entry.error
        assert entry.origin.endswith(f"t.csv row {number}")
    assert (entries[-1].box, entries[-1].error) == ((-1, 1, 2, 5), None)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("name,label", "no column called path"),
        ("path,x,y,w", "lacks h"),
        ("path,xmin,ymin", "a box needs"),
        ("path,Roi.X1,Roi.Y1,Roi.X2,Roi.Y2", "a box needs"),
    ],
)
def test_bad_headers_are_refused_at_once(write, header, message):
    with pytest.raises(InputError, match=message):
        read_boxes(write(f"{header}\na.png,1\n"), ignore)


@seeded
@given(
    st.lists(st.text("aZ07 =+-@'\",;#`\\\n\r\t\x1béßµ℃№凤Д😀\udcff", min_size=1, max_size=12), min_size=1, max_size=3)
)
def test_our_own_csv_reads_back(write, names):
    folder, labels = write("").parent, [f"{name.encode('ascii', 'ignore').decode()}.".strip() for name in names]
    for name in names:
        (folder / f"{name}.png").touch()
    rows = [["path", "label", "x1", "y1", "x2", "y2"]]
    rows += [[f"{name}.png", label, -1, 2, 3, 4] for name, label in zip(names, labels, strict=True)]
    assert boxes(write("\n".join(map(csv_line, rows)))) == [
        (path, label, (-1, 2, 3, 4)) for path, label, *_ in rows[1:]
    ]


def test_a_comment_is_counted_unless_it_names_a_file(write):
    notes, path = [], write("path,label\na.png,a\n# 1.png,b\n# 2.png,c\n#later\nd.png,d\n")
    (path.parent / "# 1.png").touch()
    assert [entry.label for entry in read_boxes(path, notes.append)] == ["a", "b", "d"]
    assert notes == [f"{path}: skipped 2 comment lines"]


def test_other_columns_are_kept_however_long(write):
    outline = "1," * 200_000
    table = read_boxes(write(f'path,outline,label,Site\na.png,"{outline}",x,007\n'), pytest.fail)
    assert (list(table.others), [entry.extra for entry in table]) == (["outline", "Site"], [(outline, "007")])


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-02-28", "2024-03-01", "2024-03-13"),
        ("2024-02-28T01:00+01:00", "2024-03-01T00:00Z", "2024-03-13 00:00"),
        ("28.02.2024", "1.3.2024", "13.03.2024"),
        ("2/28/2024", "3/1/2024", "3/13/2024"),
        ("28/02/24 00:00", "01/03/24 00:00", "13/03/24 00:00"),
        ("28 Feb 2024", "1 Mar 2024", "13 Mar 2024"),
    ],
)
def test_dates_count_days(write, dates):
    path = write("when;y\n" + "".join(f"{date};1\n" for date in dates))
    assert read_regression(path, "y", [], ignore).column("when").tolist() == [0, 2, 14]


def test_dates_that_read_two_ways_are_refused(write):
    with pytest.raises(InputError, match="when: 01/02/2024 may have its day or its month first"):
        read_regression(write("when,y\n01/02/2024,1\n01/03/2024,2\n"), "y", [], ignore)


def test_a_category_in_any_letter_case(write):
    table = read_regression(write("site,y\nNorth,1\nnone,2\n north ,3\n,4\n"), "y", ["site"], ignore)
    assert (table.column("site").tolist(), table.rows.tolist()) == (["North", "none", "North"], [1, 2, 3])


def test_real_boxes(data):
    entries = list(read_boxes(data / "signs/photos.csv", pytest.fail))
    assert len(entries) == 5228
    assert all(entry.box and entry.label for entry in entries)


def test_boxes_need_no_numpy():
    code = "import sys, hqrecog.io.boxes; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
