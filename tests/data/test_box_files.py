import numpy as np
import pytest
from fakes import write_boxes
from hypothesis import given
from hypothesis import strategies as st

from ranet_plugin import RanetError
from ranet_plugin.data import box_files
from ranet_plugin.data.box_files import read_boxes, read_truth

BOXES = [[1012.5, 30, 40, 50], [-3, 31.25, 41, 52]]
NAN = [np.nan] * 4


@pytest.fixture
def read(tmp_path):
    def read(text, reader=read_boxes):
        path = tmp_path / "boxes.txt"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return reader(path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "1012.5\t30\t40\t50\t\n-3\t31.25\t41\t52\t",
        "\ufeff1012.5,30,40,50\r\n-3,31.25,41,52\r\n",
        "1012.5,30,40,50\r-3,31.25,41,52\r",
        "\n  1012.5, 30,\t40  50\n\n,,,\n−3;31.25;41;52\n\n",
        "Run 2 of 3\nx,y,w,h\n1012.5,30,40,50 # start\n# note\n-3,31.25,41,52",
        '"1012.5","30","40","50"\n"-3","31.25","41","52"',
        "[1012.5, 30, 40, 50]\n[-3, 31.25, 41, 52]",
        "1.0125e+03 3.0e1 40 50\n-3 31.25 41 52",
        "1012,5;30;40;50\n-3;31,25;41;52",
        "1012,50\t30,00\t40,00\t50,00\n-3,00\t31,25\t41,00\t52,00",
        '"1012,5",30,40,50\n-3,"31,25",41,52',
        '"1,012.5",30,40,50\n-3,31.25,41,52',
        "Frame,Width,Height,X,Y\n1,40,50,1012.5,30\n2,41,52,-3,31.25",
        "# x1 y1 x2 y2\n1012.5 30 1052.5 80\n-3 31.25 38 83.25",
        "1012.5,40,1030,30,1052.5,70,1020,80\n-3,31.25,41,52",
        "1012.5,40 1030,30 1052.5,70 1020,80\n-3,31.25 38,31.25 38,83.25 -3,83.25",
        b"caf\xe9\n1012.5,30,40,50\n-3,31.25,41,52",
    ],
)
def test_files_as_they_come(read, text):
    assert read(text).tolist() == BOXES


def test_absent_targets_keep_their_rows(read):
    text = "NaN,NaN,NaN,NaN\n1,2,3,4\n-1 -1 -1 -1\nnan\n5,5,0,9\n0,0,2,2"
    expected = [NAN, [1, 2, 3, 4], NAN, NAN, NAN, [0, 0, 2, 2]]
    np.testing.assert_array_equal(read(text, read_truth), expected)
    assert read(text)[2].tolist() == [-1] * 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,w,h\n", "holds no box"),
        ("1,2,3,4\n1,2,3\n", "line 2"),
        ("1,2,3,4,0.9\n", "line 1"),
        ("1O,2,3,4\n1,2,3,4", "line 1"),
        ("#REF!,2,3,4\n1,2,3,4", "line 1"),
        ("1,2,3,4\nlost\n1,2,3,4", "line 2"),
        ("1,5;2;3;4\n1.013,5;2;3;4", "line 2"),
        ("10,20;30,20;30,40;10,40", "two ways"),
        ("1,013\t20\t30\t40", "two ways"),
        ("1,2,3,4".encode("utf-16"), "UTF-8"),
    ],
)
def test_what_is_no_box_is_named(read, text, message):
    with pytest.raises(RanetError, match=f"boxes.txt.*{message}"):
        read(text)


def test_a_huge_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(box_files, "MAX_BYTES", 4)
    with pytest.raises(RanetError, match="MiB"):
        read("1,2,3,4")


@given(st.lists(st.tuples(*[st.floats(-2e4, 2e4)] * 4), min_size=1, max_size=5))
def test_written_boxes_come_back(tmp_path_factory, boxes):
    path = tmp_path_factory.getbasetemp() / "written.txt"
    write_boxes(path, boxes)
    np.testing.assert_allclose(read_boxes(path), boxes, atol=0.000501, rtol=0)


@given(st.text('0123456789,.;- \t\n"#enax', max_size=40))
def test_any_text_gives_boxes_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_text(text)
    try:
        assert read_boxes(path).shape[1] == 4
    except RanetError as error:
        assert "any.txt" in str(error)
