"""`read_csv`, against pyarrow and as people save their files."""

import csv
import gzip
import io
import random

import numpy as np
import pytest
from support import assert_resumes, run, until_error

import feedline as fl
from feedline.errors import DataLossError, InvalidArgumentError, ResourceExhaustedError

CLEAN = "id,score,name\n1,0.5,Zoë\n2,-1.25,b\n3,1e3,c\n"
ROWS = [
    {"id": 1, "score": 0.5, "name": "Zoë"},
    {"id": 2, "score": -1.25, "name": "b"},
    {"id": 3, "score": 1000, "name": "c"},
]


@pytest.fixture
def read(tmp_path):
    def read(*contents, **options):
        paths = [tmp_path / f"{number}.csv" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return fl.read_csv(paths, **options)

    return read


def dtypes(stream):
    return {key: column.dtype.name for key, column in next(iter(stream.batch(2))).items()}


@pytest.mark.parametrize("seed", range(30))
def test_values_are_those_of_pyarrow(read, seed):
    pa, arrow_csv = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.csv")
    rng = random.Random(seed)
    makers = [
        lambda: rng.randrange(-(2**63), 2**63) >> rng.randrange(64),
        lambda: rng.gauss(0, 1) * 10.0 ** rng.randrange(-30, 30),
        lambda: rng.random() < 0.5,
        lambda: "w" + "".join(rng.choices('ab ,;|\t"\n\ré7', k=rng.choice([0, 3, 200]))),
    ]
    chosen = rng.choices(makers, k=rng.randint(2, 40))
    delimiter, text = rng.choice(",;|\t"), io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    writer.writerow(f"c{i}" for i in range(len(chosen)))
    writer.writerows([make() for make in chosen] for _ in range(rng.randint(1, 300)))
    data = text.getvalue().encode()
    options = arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=True)
    expected = arrow_csv.read_csv(pa.py_buffer(data), parse_options=options).to_pylist()
    stream = read(gzip.compress(data) if seed % 3 == 0 else data)
    assert repr(run(stream)) == repr(run(stream.batch(64).unbatch())) == repr(expected)
    assert assert_resumes(stream, every=97) == expected


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        *(CLEAN.replace(",", delimiter) for delimiter in ";\t|"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
        CLEAN.replace("\n", ",\n"),
        '"id","score","name"\n"1","0.5","Zoë"\n"2","-1.25","b"\n"3","1e3","c"\n',
        ' id , "score" ,name \n 1 ,\t0.5,Zoë\n+2, -1.25 ,b\n3 ,1E+3,c\n',
        '"","id","score","name"\n"1",1,0.5,"Zoë"\n"2",2,-1.25,"b"\n"3",3,1000,"c"\n',
    ],
)
def test_a_file_as_programs_save_it_gives_the_clean_one_s_rows(read, saved):
    assert run(read(saved)) == ROWS
    assert dtypes(read(saved)) == {"id": "int64", "score": "float64", "name": "object"}
    assert run(read(CLEAN, saved, "", "id,score,name")) == ROWS * 2


@pytest.mark.parametrize(
    ("saved", "argument"),
    [
        ("Scores\n" + CLEAN, {"skip_header_lines": 1}),
        ("Scores,,\n,,\n" + CLEAN, {"skip_header_lines": 2}),
        ("Scores, by name, 2020\n" + CLEAN, {"skip_header_lines": 1}),
        ('The 12" list\n\n' + CLEAN.replace(",", ";"), {"skip_header_lines": 1}),
        (CLEAN.replace(",", ";").replace(".", ","), {"decimal": ","}),
        (CLEAN.replace("0.5", '"0,5"').replace("-1.25", '"-1,25"'), {"decimal": ","}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN.replace(",", "\t").encode("utf-16"), {"encoding": "utf-16"}),
    ],
)
def test_an_ambiguous_file_names_the_argument_that_reads_it(read, saved, argument):
    with pytest.raises(InvalidArgumentError, match=next(iter(argument))):
        run(read(saved))
    assert assert_resumes(read(saved, saved, **argument)) == ROWS * 2


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        ("name,depth,mass\n,m,kg\na,1,2\nb,3,4\nc,5,6\n", "words above columns of numbers"),
        ("name;depth\na;1 200\nb;13 400\nc;500\n", "types"),
        ("name;depth\na;1\N{NO-BREAK SPACE}200\nb;13'400\nc;500\n", "types"),
    ],
)
def test_units_and_marks_for_thousands_make_no_column_of_text(read, saved, words):
    with pytest.raises(InvalidArgumentError, match=words):
        run(read(saved))


@pytest.mark.parametrize("rows", ["5.1,3.5,setosa\n4.9,3.0,setosa\n", "cat,1\ndog,2\neel,3\n"])
def test_a_first_row_with_text_is_not_taken_for_a_header(read, rows):
    with pytest.raises(InvalidArgumentError, match="pass names"):
        read(rows)


def test_years_may_be_names(read):
    assert run(read("land,2019,2020\na,1,2\n")) == [{"land": "a", "2019": 1, "2020": 2}]


@pytest.mark.parametrize("usual", ["12345", "1.5"])
def test_a_late_leading_zero_is_not_dropped(read, usual):
    contents = "code,x\n" + f"{usual},1\n" * 200_000 + "01234,2\n"
    with pytest.raises(InvalidArgumentError, match=r"01234.*types"):
        run(read(contents).batch(10_000))
    assert run(read(contents, types={"code": "float64"}).skip(200_000))[0]["code"] == 1234


def test_a_file_without_a_header_needs_names(read):
    with pytest.raises(InvalidArgumentError, match="pass names"):
        read("1,2\n3,4\n")
    assert run(read("1|2\n3|4\n", names=["a", "b"], select="b")) == [{"b": 2}, {"b": 4}]
    for names, advice in (
        (["id", "score", "name"], "is a header"),
        ("abc", "skip_header_lines"),
        ("ab", "3 cells"),
    ):
        with pytest.raises(InvalidArgumentError, match=advice):
            read(CLEAN, names=list(names))


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1", "", "NA", "NULL", "\\N"], {}, [1.0, *[np.nan] * 4]),
        (["1", "", "NaN"], {"defaults": {"x": -1}}, [1, -1, -1]),
        (["1", ""], {"defaults": {"x": 0.5}}, [1.0, 0.5]),
        (["007", "12"], {}, ["007", "12"]),
        (["NA", "DE", ""], {}, ["NA", "DE", ""]),
        (["a", ""], {"defaults": {"x": "?"}}, ["a", "?"]),
        (["TRUE", "false"], {}, [True, False]),
        ([str(2**64), "1"], {}, [str(2**64), "1"]),
        (["3.0", "-4"], {"types": {"x": "int8"}}, [3, -4]),
        (["1", "2"], {"types": {"x": "text"}}, ["1", "2"]),
        (["0.5", "1e-60"], {"types": {"x": "float16"}}, [0.5, 0.0]),
        (["-inf", "-0.0"], {}, [-np.inf, -0.0]),
    ],
)
def test_types_and_nulls(read, cells, options, expected):
    stream = read("k,x\n" + "".join(f"0,{cell}\n" for cell in cells), **options)
    assert repr([row["x"] for row in run(stream)]) == repr(expected)


@pytest.mark.parametrize(
    ("first", "late", "advice"),
    [
        ("1", "x", "types"),
        ("1", "0.5", "types"),
        ("1", "", "defaults"),
        ("0.5", str(2**53 + 1), "types"),
    ],
)
def test_a_later_value_that_does_not_fit_names_its_line_and_column(read, first, late, advice):
    rows = f"{'a' * 1000},{first}\n" * 1500
    stream = read(f'text,x\n"two\nlines",{first}\n{rows}b,{late}\nc,{first}\n')
    for shaped in stream, stream.batch(100):
        _, error = until_error(shaped)
        assert (error.key, error.record, error.path[-5:]) == ("x", 1503, "0.csv")
        assert all(word in str(error) for word in ("line 1504", advice))
    assert len(run(stream.skip_errors())) == 1502


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("4,5", "2 cells"),
        ("4,5,a,b", "4 cells"),
        ('4,5,"a"b', "closing quote"),
        ('4,5,"a', "never closed"),
    ],
)
def test_a_bad_row_is_named_after_the_rows_before_it(read, row, words):
    for contents in (
        [CLEAN + row + "\n"],
        [CLEAN, "score,id,name\n.5,1,Zoë\n-1.25,2,b\n1000,3,c\n" + row],
    ):
        delivered, error = until_error(read(*contents))
        assert delivered == ROWS * len(contents)
        assert all(word in str(error) for word in ("line 5", words))


def test_columns_are_matched_by_name_in_each_file(read):
    other = 'NAME;extra;id\n"a;""b";0;9\n'
    assert run(read(CLEAN, other, defaults={"score": 0}))[-1] == {
        "id": 9,
        "score": 0,
        "name": 'a;"b',
    }
    assert run(read(CLEAN, other, select=["id"]))[-1] == {"id": 9}
    _, error = until_error(read(CLEAN, other))
    assert (error.path[-5:], "lacks the column 'score'" in str(error)) == ("1.csv", True)


def test_wrong_names_and_files_are_refused_at_once(read):
    with pytest.raises(InvalidArgumentError, match=r"line 1.*'a' twice"):
        read("a,b,a\n1,2,3\n")
    with pytest.raises(InvalidArgumentError, match=r"types names 'ID'.*'id', 'score'"):
        read(CLEAN, types={"ID": "int32"})
    with pytest.raises(InvalidArgumentError, match="key 'id'"):
        read(CLEAN, types={"id": "int8"}, defaults={"id": 300})
    with pytest.raises(DataLossError, match="Parquet"):
        read(b"PAR1" + bytes(100))


def test_limits(read):
    wide = ",".join(f"c{i}" for i in range(20_000))
    assert len(next(iter(read(f"{wide}\n{','.join('1' * 20_000)}\n")))) == 20_000
    with pytest.raises(ResourceExhaustedError, match="100000 columns"):
        read("a" + ",a" * 100_000)
    _, error = until_error(read(b'a,b\n1,"' + b"x" * (65 << 20), delimiter=","))
    assert isinstance(error, ResourceExhaustedError)
    assert "line 2" in str(error)
