import csv
import io
import json
import math
import re
import zipfile
from datetime import datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from huq_utils.data.user_files import binary_formats
from huq_utils.data.user_files.cells import as_flag, as_number, as_score, as_text
from huq_utils.data.user_files.reading import UserTable
from huq_utils.data.user_files.writing import check_writable, write_table

HEADER = ["id", "comment", "score"]
ROWS = [
    ["1", "NA", "0.25"],
    ["2", "null", "1"],
    ["3", "007", "0"],
    ["4", 'Café; "so", good\nsecond line', "0.5"],
    ["5", "", "0.75"],
]
EXPECTED = [[row[1] for row in ROWS], [0.25, 1, 0, 0.5, 0.75]]
NOTHING = pa.schema([])


def delimited(rows, delimiter=",", end="\n", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end, **options).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def archive_of(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def parquet(table):
    file = io.BytesIO()
    pq.write_table(table, file)
    return file.getvalue()


CLEAN = delimited([HEADER, *ROWS])
OBJECTS = [dict(zip(HEADER, [int(n), text, float(s)], strict=True)) for n, text, s in ROWS]
LINES = "".join(json.dumps(row) + "\n" for row in OBJECTS)
FORMS = {
    "clean.csv": CLEAN,
    "tabs.tsv": delimited([HEADER, *ROWS], "\t"),
    "tabs.csv": delimited([HEADER, *ROWS], "\t"),
    "german.csv": delimited([HEADER, *([a, b, c.replace(".", ",")] for a, b, c in ROWS)], ";"),
    "hint.csv": "sep=;\n" + delimited([HEADER, *ROWS], ";"),
    "crlf.csv": delimited([HEADER, *ROWS], end="\r\n"),
    "mark.csv": CLEAN.encode("utf-8-sig"),
    "utf16.txt": delimited([HEADER, *ROWS], "\t").encode("utf-16"),
    "unmarked.csv": CLEAN.encode("utf-16-le"),
    "windows.csv": CLEAN.encode("cp1252"),
    "title.csv": "Comments, scored; March\n\n" + CLEAN,
    "title_is_a_column.csv": "Comment,,\n" + CLEAN,
    "two_titles.csv": "Comment,,\nExported in May,,\nKind,Comment,\n" + CLEAN,
    "bare_title.csv": "Comment\n" + CLEAN,
    "keys.jsonl": LINES.replace("comment", "Comment", 2),
    "empty_rows.csv": delimited([[], HEADER, ["", "", ""], *ROWS[:2], [" "], *ROWS[2:], []]),
    "headers.csv": delimited([["ID", " Comment ", "SCORE\xa0"], *ROWS]),
    "trailing.csv": delimited([[*row, ""] for row in [HEADER, *ROWS]]),
    "lines.jsonl": "\n" + LINES,
    "array.json": json.dumps(OBJECTS, indent=1),
    "array16.json": json.dumps(OBJECTS).encode("utf-16"),
    "lines.json": LINES,
    "utf32.csv": CLEAN.encode("utf-32"),
    "unmarked_be.csv": CLEAN.encode("utf-16-be"),
    "lines16.jsonl": LINES.encode("utf-16"),
    "table.parquet": parquet(pa.Table.from_pylist(OBJECTS)),
    "book.xlsx": workbook(
        notes=[["Hello"]], data=[["Title"], [], HEADER, *(list(o.values()) for o in OBJECTS)]
    ),
}


@pytest.fixture
def opened(tmp_path):
    def open_table(name, content, needed=("comment",), **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return UserTable(tmp_path / name, needed, **options)

    return open_table


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("needed", [["comment"], ["comment", "score"]])
def test_every_form_gives_the_clean_files_rows(opened, name, needed):
    table = opened(name, FORMS[name], needed)
    assert table.read(("comment", as_text), ("score", as_number))[1:] == EXPECTED
    assert (table.n_rows, len(table.columns)) == (5, 3)


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("one.csv", 'comment\nyes, comment\n""\n\n"a\nb"\n', ["yes, comment", "", "a\nb"]),
        ("raw.tsv", 'id\tcomment\n1\t"Hi" he said\n2\t"open\n', ['"Hi" he said', '"open']),
        ("spaced.csv", 'id, comment\n1, "a, b"\n', ["a, b"]),
        ("index.csv", ",id,comment\n0,1,comment\n1,2,b\n", ["comment", "b"]),
        (
            "smile.xlsx",
            workbook(a=[["comment"], ["=) hi"], ["x"], ["== A =="]]),
            ["=) hi", "x", "== A =="],
        ),
        (
            "commas.csv",
            "comment\nhello there\nNo, comment\nthanks, friend\nbye, all\n",
            ["hello there", "No, comment", "thanks, friend", "bye, all"],
        ),
        (
            "prose.csv",
            "comment\nx\nNo, comment, sir\na, b, c",
            ["x", "No, comment, sir", "a, b, c"],
        ),
        (
            "notes.csv",
            "id,comment,\n1,hello,\n2,comment,note\n3,bye,\n",
            ["hello", "comment", "bye"],
        ),
        ("lone.csv", "comment,,\nx,,\ncomment,a,b\ny,,\n", ["x", "comment", "y"]),
        ("titled.csv", "May\nid,comment,\n1,comment,note\n2,b,\n", ["comment", "b"]),
        ("other.csv", "id;comment\n1;No,comment,sir\n2;a,b,c\n", ["No,comment,sir", "a,b,c"]),
        ("unit.csv", "comment\na\x1fb\n", ["a\x1fb"]),
        ("garble.csv", "comment\nÃ©\x00\x07 â€™\n", ["Ã©\x00\x07 â€™"]),
        (
            "late.csv",
            b"comment\n" + (b"a" * 900_000 + b"\n") * 2 + b"\x80",
            ["a" * 900_000] * 2 + ["€"],
        ),
        ("exact.csv", "Comment,comment\na,b\n", ["b"]),
        ("ragged.jsonl", '{"id": 1}\n{"comment": 7}\n', ["", "7"]),
        ("long.csv", "id,comment\n1," + "a" * 500_000, ["a" * 500_000]),
    ],
    ids=lambda value: str(value)[:12],
)
def test_awkward_texts(opened, name, content, texts):
    assert opened(name, content).read(("comment", as_text))[1] == texts


@pytest.mark.parametrize("text", ["Comment\nid,comment\n1,a\n", "Comment,\nid,comment\n1,a\n"])
def test_a_header_that_may_be_a_title_loses_no_row_and_says_so(opened, text):
    with pytest.warns(UserWarning, match="line 1 was taken as the header"):
        assert opened("a.csv", text).n_rows == 2


def test_texts_above_a_line_that_looks_like_a_header_are_kept(opened):
    texts = ["hello there", "hi", "like,comment,share", "no,no,no"]
    with pytest.warns(UserWarning, match="line 1 was taken as the header"):
        table = opened("a.csv", "\n".join(["comment", *texts]))
    assert table.read(("comment", as_text))[1] == texts


NESTED = [
    {"id": 1, "scores": None, "notes": []},
    {"id": 2, "scores": {"Toxicity": 0.5, "v1.2": 0.25}, "notes": [{"tags": ["x", "y"]}]},
]


@pytest.mark.parametrize("name", ["a.json", "a.parquet"])
def test_a_dotted_path_names_a_field_and_the_columns_stay_whole(opened, tmp_path, name):
    content = json.dumps(NESTED) if name == "a.json" else parquet(pa.Table.from_pylist(NESTED))
    paths = ["scores.toxicity", "Scores.v1.2", "notes.tags.1", "notes.0.tags.0"]
    table = opened(name, content, paths)
    found = table.read(*((path, as_text) for path in paths))[1:]
    assert found == [["", "0.5"], ["", "0.25"], ["", "y"], ["", "x"]]
    assert json.loads(copied(table, tmp_path / "out.json").read_text()) == NESTED
    with pytest.raises(ValueError, match=r"row 2: .* fields: \['scores.Toxicity', 'scores.v1.2'"):
        table.read(("scores", as_score))
    for missing in ("toxicity", "scores.spam"):
        with pytest.raises(ValueError, match=r"no column.*'id', 'scores.Toxicity'.*'notes.tags'"):
            opened(name, content, [missing])


def test_a_parquet_map_has_fields_and_a_columns_own_dot_wins(opened):
    maps = pa.array([[("a", 1), ("b", 2)]], pa.map_(pa.string(), pa.int64()))
    table = opened("a.parquet", parquet(pa.table({"s": maps, "s.b": [3]})), ["s.a", "s.b"])
    assert table.read(("s.a", as_number), ("s.b", as_number))[1:] == [[1], [3]]


def test_only_numbers_are_scores_and_only_blanks_are_missing():
    assert {as_score(cell) for cell in ("-inf", " -Infinity", "-Inf", -math.inf)} == {-math.inf}
    assert [as_score(cell) for cell in (" 1e-1", [0.5], 2, "\uff10\uff0e\uff15")] == [
        0.1,
        0.5,
        2,
        0.5,
    ]
    assert all(
        math.isnan(as_score(cell)) for cell in ("", None, "NaN", math.nan, "None", [], "#NUM!")
    )
    for cell in ("inf", math.inf, "1_0", "high", True, [1, 2]):
        with pytest.raises(ValueError, match="expected a number"):
            as_score(cell)


def test_a_formula_gives_its_saved_result(opened):
    plain = zipfile.ZipFile(io.BytesIO(workbook(a=[["id", "comment"], [1, "=A2"], [2, "=B9"]])))
    computed = io.BytesIO()
    with zipfile.ZipFile(computed, "w") as archive:
        for name in plain.namelist():
            xml = re.sub(r"<f>A2</f><v ?/?>(</v>)?", "<f>A2</f><v>1</v>", plain.read(name).decode())
            archive.writestr(name, xml.replace('<c r="B3">', '<c r="B3" t="str">'))
    assert opened("a.xlsx", computed.getvalue()).read(("comment", as_text))[1] == ["1", ""]


def test_a_workbooks_text_is_unescaped_once(opened):
    plain = zipfile.ZipFile(io.BytesIO(workbook(a=[["comment"], ["file_x0041_name_x000D_"]])))
    members = {name: plain.read(name) for name in plain.namelist()}
    escaped = {n: xml.replace(b"file_x", b"file_x005F_x") for n, xml in members.items()}
    for content in (members, escaped):
        table = opened("a.xlsx", archive_of(content))
        assert table.read(("comment", as_text))[1] == ["file_x0041_name\r"]


@pytest.mark.parametrize("cells", [["287", "2,234"], ["2.234", "-90"], ["1,050", "0.5"]])
def test_a_mark_that_may_set_off_thousands_is_refused(opened, cells):
    table = opened("a.tsv", "comment\tn\n" + "".join(f"a\t{cell}\n" for cell in cells))
    with pytest.raises(ValueError, match=r"n has both .* ambiguous"):
        table.read(("n", as_score))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["2,234", *["287"] * 5000, "0,5"], [2.234, *[287] * 5000, 0.5]),
        (["1.234", "3", "4.125"], [1.234, 3, 4.125]),
        (["1,000", "0,250"], [1, 0.25]),
    ],
)
def test_the_rest_of_a_column_shows_a_mark_to_be_decimal(opened, cells, numbers):
    table = opened("a.tsv", "comment\tn\n" + "".join(f"a\t{cell}\n" for cell in cells))
    assert table.read(("n", as_score))[1] == numbers


RANKED = [
    [{"label": "fine", "score": 0.9}, {"label": "toxic", "score": 0.1}],
    [{"label": "toxic", "score": 0.7}, {"label": "fine", "score": 0.3}],
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps([{"out": scores} for scores in RANKED])),
        ("a.json", json.dumps([{"out": [scores]} for scores in RANKED])),
        ("a.csv", delimited([["id", "out"], *enumerate(RANKED)])),
    ],
    ids=["plain", "batch of one", "as text"],
)
def test_a_pipelines_scores_are_read_by_label(opened, name, content):
    table = opened(name, content, ["out.toxic"])
    assert table.read(("out.toxic", as_score))[1] == [0.1, 0.7]
    with pytest.raises(ValueError, match=r"fields: \['out.fine', 'out.toxic'\]$"):
        table.read(("out", as_score))


def test_the_top_score_alone_is_refused(opened):
    table = opened("a.json", json.dumps([{"out": s[:1]} for s in RANKED]), ["out.toxic"])
    with pytest.raises(ValueError, match=r"row 1: .* no score for 'toxic'.*top_k=None"):
        table.read(("out.toxic", as_score))


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Спасибо за подробный ответ"),
        ("cp1252", "It\u2019s"),
        ("cp1253", "Ευχαριστώ πολύ καλή απάντηση"),
    ],
)
def test_an_encoding_is_detected(opened, encoding, text):
    table = opened("a.csv", f"id,comment\n1,Thanks\n2,{text}\n".encode(encoding))
    assert table.read(("comment", as_text))[1] == ["Thanks", text]


def test_a_named_encoding_is_used(opened):
    table = opened("greek.csv", "comment\nψήφω\n".encode("cp1253"), encoding="cp1253")
    assert table.read(("comment", as_text))[1] == ["ψήφω"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "Title\nid;text\n1;a\n2;b\n", r"no column 'comment'.*\['id', 'text'\]"),
        ("a.jsonl", '{"text": "a"}', r"no column 'comment'.*\['text'\]"),
        ("a.csv", "id,kind\n1,post\n2,comment\n3,post\n", r"no column.*\['id', 'kind'\]"),
        ("a.tsv", 'id\tcomment\n1\t"a\n2\tb\n3\t15"\n', "1 rows if its quotes.*and 3"),
        (
            "a.parquet",
            parquet(pa.table({"comment": pa.array([10**15], "timestamp[ms]")})),
            "damaged",
        ),
        ("a.jsonl", "{}", "no column 'comment'"),
        ("a.csv", "Comment,COMMENT\na,b\n", "more than one column"),
        ("a.csv", "", "empty"),
        ("a.csv", "\n\n", "empty"),
        ("a.csv", "id,comment\n", "no rows"),
        ("a.csv", "id,comment\n1,a\n2,b,c\n", "line 3 has 3 fields"),
        ("a.csv", "id,comment\n1,a\n```\n", "line 3 has 1 fields.* starts with '```'"),
        ("a.jsonl", '```json\n{"comment": "a"}', "line 1 is not one JSON object.*'```json'"),
        ("a.csv", 'id,comment\n1,"a\n2,b\n', "line 2: a quote is misplaced or not closed"),
        ("a.csv", ("id,comment\n" + "1,é\n" * 30).encode() + b"2,\xe9\n", "line 32 is not utf-8"),
        ("a.csv", ",".join(map(str, range(16_384))) + ",comment\n1", "columns than the limit"),
        ("a.zip", archive_of({"all.jsonl": LINES}), "a zip archive; unpack it"),
        ("a.csv", "id,comment\n1," + "a" * 1_100_000, "line 2: a field is over the limit"),
        ("a.jsonl", '{"comment": "' + "a" * 1_100_000 + '"}', "line 1: a field is over the limit"),
        ("a.jsonl", '{"comment": "a"}\n{"comment"', "line 2 is not one JSON object"),
        ("a.jsonl", "[" * 100_000, "deeper than the limit of 100 levels"),
        ("a.jsonl", '{"comment": ' + "[" * 101 + "]" * 101 + "}", "line 1: .* 100 levels"),
        ("a.json", '[{"comment": "a"},\n{"comm', "line 2, character 2: the JSON is cut short"),
        ("a.json", '[{"comment": "a"}, 3]', "item 2 of its array is not an object"),
        ("a.json", "[]", "no rows"),
        ("a.json", '{"comment": {"0": "a", "1": "b"}}', "single object.*orient='records'"),
        ("a.json", '{\n "comment": ["a"]\n}', "must be one array of objects"),
        ("a.csv", "id,comment\n1,a" + "," * 20_000, "line 2: it has more columns than the limit"),
        ("a.csv", 'comment\n"Hi" he said\n', "line 2: a quote is misplaced or not closed$"),
        ("a.csv", "comment\nab".encode("utf-16")[:-1], "is not UTF-16 text"),
        ("a.parquet", FORMS["table.parquet"][:-20], "damaged"),
        ("a.xlsx", FORMS["book.xlsx"][:-99], "damaged"),
        ("a.xls", b"\xd0\xcf\x11\xe0....", "save it as plain .xlsx"),
        ("a.xlsx", workbook(a=[["comment"], ["x"]], b=[["comment"], ["y"]]), "choose one with"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_fault_is_named_with_its_file(opened, name, content, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        opened(name, content)


def test_a_bad_value_is_named_with_its_line(opened):
    table = opened("a.csv", 'comment,score\n"a\nb",1\n\nc,1.234.5\n')
    with pytest.raises(ValueError, match=r"line 5: score is '1\.234\.5', expected a number"):
        table.read(("score", as_number))


def test_files_over_the_limits_are_refused_unread(opened, monkeypatch):
    book = archive_of({"[Content_Types].xml": " " * 100_000})
    repeats = parquet(pa.table({"comment": ["a" * 50] * 500}))
    assert len(repeats) < 1000
    monkeypatch.setattr(binary_formats, "MAX_WORKBOOK_BYTES", 10_000)
    monkeypatch.setattr(binary_formats, "MAX_FILE_BYTES", 1000)
    for name, content in [("a.xlsx", book), ("a.csv", CLEAN * 20), ("a.parquet", repeats)]:
        with pytest.raises(ValueError, match="over the limit"):
            opened(name, content)


def test_flags():
    assert all(map(as_flag, [" TRUE", "Yes", "1,0", 0.5, True, "50%"]))
    assert not any(map(as_flag, ["no", 0.49, "0"]))
    for cell in ("", "2", "maybe", float("nan")):
        with pytest.raises(ValueError, match="expected 0 or 1"):
            as_flag(cell)


def copied(table, path, **options):
    write_table(path, table, NOTHING, [[cells for _, cells in table]], **options)
    return path


AWKWARD = st.builds(
    str.__add__,
    st.sampled_from(["", "'", "''", "=", "'=", "''@", "' +", "-", "'-", "'\t"]),
    st.text(st.sampled_from("=+-@'\",;\t\r\n\x00\x0b\u2028_x0é😀 ")),
)
# A NUL in the first line is the sign of UTF-16.
NAMES = AWKWARD.map(lambda text: text.replace("\0", "").strip()).filter(bool)


@settings(max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(name=NAMES, texts=st.lists(AWKWARD, min_size=1, max_size=4))
@pytest.mark.parametrize(
    "suffix", ["csv", "exact.csv", "tsv", "exact.tsv", "json", "jsonl", "parquet", "xlsx"]
)
def test_any_text_survives_any_format(opened, tmp_path, suffix, name, texts):
    rows = [{"id": "1", "comment": text, name: "2"} for text in texts]
    exact = suffix.startswith("exact")
    out = copied(opened("in.json", json.dumps(rows)), tmp_path / f"out.{suffix}", exact_text=exact)
    back = UserTable(out, ["id", "comment"], guarded=lambda names: "id" in names and not exact)
    assert [dict(zip(back.columns, map(as_text, row), strict=True)) for _, row in back] == rows


def test_a_name_that_is_taken_meanwhile_is_not_written_over(opened, tmp_path):
    def chunks():
        (tmp_path / "out.csv").write_text("the other run's")
        yield [["a"]]

    with pytest.raises(FileExistsError, match="--force"):
        write_table(tmp_path / "out.csv", opened("a", "comment\na"), NOTHING, chunks(), force=False)
    assert (tmp_path / "out.csv").read_text() == "the other run's"


def test_the_longest_cell_is_read_and_written(opened, tmp_path):
    """A pattern that backtracks would take hours over these."""
    texts = ["-" + "1" * 999_990 + "x", "'" * 999_990, " " * 999_990 + "x"]
    source = opened("in.csv", delimited([["id", "comment"], *enumerate(texts)]))
    back = UserTable(copied(source, tmp_path / "out.csv"), ["comment"], guarded=bool)
    assert back.read(("comment", as_text))[1] == texts
    with pytest.raises(ValueError, match="expected a number"):
        back.read(("comment", as_score))


def test_a_formula_stays_text(opened, tmp_path):
    texts = ["=1+1", "+cmd", "-x", "@user", " =A1", "\tx", "#N/A", "-0.5"]
    source = opened("in.csv", delimited([["=head", "comment"], *(["1", t] for t in texts)]))
    with copied(source, tmp_path / "out.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header[0] == "'=head"
    assert [row[1] for row in rows] == [f"'{t}" for t in texts[:6]] + texts[6:]
    cells = openpyxl.load_workbook(copied(source, tmp_path / "out.xlsx")).active["B"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in texts]


def test_types_are_kept_where_the_format_has_them(opened, tmp_path):
    typed = pa.table(
        {
            "comment": pa.array(["a", None]).dictionary_encode(),
            "id": [2**60, None],
            "when": pa.array([datetime(2020, 1, 2), None], pa.timestamp("ns", "UTC")),
            "tags": [["x"], []],
            "price": [Decimal("1.10"), None],
            "score": [float("nan"), 0.5],
        }
    )
    source = opened("in.parquet", parquet(typed))
    back = pq.read_table(copied(source, tmp_path / "out.parquet"))
    assert back.drop_columns("score").equals(typed.drop_columns("score"))
    first = json.loads(copied(source, tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert (first["id"], first["tags"], first["score"]) == (2**60, ["x"], None)
    sheet = openpyxl.load_workbook(copied(source, tmp_path / "out.xlsx")).active
    assert sheet["B2"].value == str(2**60)


def test_json_values_of_mixed_kinds_reach_parquet(opened, tmp_path):
    source = opened(
        "in.jsonl",
        '{"comment": "\\ud83d", "a": 1, "b": 1, "id": 1234567890123456789}\n'
        '{"comment": "x", "a": 0.5, "b": {"c": 2}}',
    )
    assert pq.read_table(copied(source, tmp_path / "out.parquet")).to_pydict() == {
        "comment": ["\ufffd", "x"],
        "a": [1.0, 0.5],
        "b": ["1", '{"c": 2}'],
        "id": [1234567890123456789, None],
    }
    assert "\\ud83d" in copied(source, tmp_path / "out.jsonl").read_text()


def test_repeated_and_taken_names_lose_no_column(opened, tmp_path):
    source = opened("in.csv", "comment,x,x,Flag\na,1,2,3\n")
    rows = [[["a", "1", "2", "3", "new"]]]
    write_table(tmp_path / "out.jsonl", source, pa.schema({"flag": pa.string()}), rows)
    written = json.loads((tmp_path / "out.jsonl").read_text())
    assert written == {"comment": "a", "x": "1", "x.1": "2", "Flag": "3", "huq_flag": "new"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("in.csv", "the input itself"),
        ("nodir/../in.csv", "the input itself"),
        ("out.doc", "must end in"),
        ("out.xlsx", "32,767"),
    ],
)
def test_an_impossible_output_is_refused_beforehand(opened, tmp_path, name, message):
    with pytest.raises(ValueError, match=message):
        check_writable(tmp_path / name, opened("in.csv", "comment\n" + "a" * 40_000))


def test_the_added_columns_count_towards_a_sheets_width(opened, tmp_path):
    source = opened("in.jsonl", json.dumps({"comment": "a"} | dict.fromkeys(range(16_382))))
    check_writable(tmp_path / "out.xlsx", source, n_added=1)
    with pytest.raises(ValueError, match=r"16,384 columns, not 16,385"):
        write_table(tmp_path / "out.xlsx", source, pa.schema({"a": "int8", "b": "int8"}), [])
