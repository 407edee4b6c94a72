"""Text files with one box a line, as data sets, trackers and spreadsheets write them."""

import re
import unicodedata
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ranet_plugin.errors import RanetError

MAX_BYTES = 2**26  # about two million boxes

_FIELD = re.compile(r"""[^\s,;|"'()\[\]]+""")
_COMMENT = re.compile(r"(?:#(?![A-Z/0]{3,5}[!?]|N/A)|```).*")  # #REF! is a spreadsheet's error
_GROUPED = re.compile(r"[1-9],\d{3}(?:\.\d+)?")
_ONE_NUMBER = re.compile(r"-?[\d.]+,[\d.]+")
_NUMBER = re.compile(r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|nan|inf)", re.IGNORECASE)
_COLUMNS = (  # headers of x, y, w, h, then of two corners
    ("x", "y", "w", "h"),
    ("x", "y", "width", "height"),
    ("left", "top", "width", "height"),
    ("x1", "y1", "x2", "y2"),
    ("x0", "y0", "x1", "y1"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("left", "top", "right", "bottom"),
)


def read_boxes(path: Path) -> np.ndarray:
    """Return N×4 boxes: x, y, w, h. A polygon gives the box around it; NaN rows stay NaN."""
    if path.stat().st_size > MAX_BYTES:
        raise RanetError(f"{path} is over {MAX_BYTES >> 20} MiB: give a file of one box a line")
    text = path.read_text("utf-8-sig", errors="replace")
    if "\0" in text:
        raise RanetError(f"{path} is not plain text: save it as UTF-8, one box a line")
    lines = unicodedata.normalize("NFKC", text).replace("−", "-").split("\n")
    first = next((index for index, line in enumerate(lines) if _is_data(line)), None)
    if first is None:
        raise RanetError(f"{path} holds no box: write a line of x, y, w, h for each frame")
    header, columns, corners = _find_header(lines[:first])

    boxes = None if header else _read_plain(lines[first:])
    if boxes is None:
        boxes = _read_lines(lines, first, header, columns, path)
    if corners:
        boxes[:, 2:] -= boxes[:, :2]
    boxes[~np.isfinite(boxes).all(1)] = np.nan
    return boxes


def read_truth(path: Path) -> np.ndarray:
    """Like `read_boxes`, with NaN also for a box without area, such as HOT's -1 -1 -1 -1."""
    boxes = read_boxes(path)
    boxes[(boxes[:, 2:] <= 0).any(1)] = np.nan
    return boxes


def format_boxes(boxes: ArrayLike, separator: str = "\t") -> str:
    """Return N×4 boxes as lines of text, to a thousandth of a pixel."""
    rows = np.asarray(boxes, float).round(3) + 0.0  # adding 0 turns -0 into 0
    return "".join(separator.join(f"{value:.10g}" for value in row) + "\n" for row in rows)


def _read_plain(lines: list[str]) -> np.ndarray | None:
    """Read four numbers a line at NumPy's speed, or return None if there is anything else."""
    try:
        boxes = np.loadtxt((line.replace(",", " ") for line in lines), comments=None, ndmin=2)
    except ValueError:
        return None
    return boxes if boxes.shape[1] == 4 else None


def _read_lines(
    lines: list[str], first: int, header: list[str], columns: list[int], path: Path
) -> np.ndarray:
    numbered = {n: _COMMENT.sub("", line) for n, line in enumerate(lines[first:], first + 1)}
    rows = {n: fields for n, line in numbered.items() if (fields := _FIELD.findall(line))}
    if any(len(fields) != 4 for fields in rows.values()):
        rows = _without_inner_commas({n: numbered[n] for n in rows}, path) or rows
    found = []
    for number, fields in rows.items():
        try:
            if len(fields) == len(header):
                fields = [fields[column] for column in columns]
            found.append(_box(list(map(float, fields))))
        except ValueError:
            raise RanetError(
                f"{path}, line {number}: {numbered[number].strip()[:80]!r} is not a box: write four"
                " numbers, x, y, w, h, or the corners of a polygon"
            ) from None
    return np.array(found)


def _is_data(line: str) -> bool:
    """Whether a line is a box rather than a title. A damaged box must not pass for a title."""
    numeric = [bool(_NUMBER.fullmatch(field)) for field in _FIELD.findall(_COMMENT.sub("", line))]
    numbers, words = sum(numeric), len(numeric) - sum(numeric)
    return numbers > 2 * words and numbers > 1


def _find_header(lines: list[str]) -> tuple[list[str], list[int], bool]:
    """Return the names of the columns, where the four values are, and if they are corners."""
    for line in reversed(lines):
        header = _FIELD.findall(line.lower().lstrip("#% "))
        for index, names in enumerate(_COLUMNS):
            if set(names) <= set(header) and "x3" not in header:  # x3 belongs to a polygon
                return header, [header.index(name) for name in names], index >= 3
    return [], [], False


def _box(values: list[float]) -> list[float]:
    if len(values) == 4:
        return values
    if np.isnan(values).all():
        return [np.nan] * 4
    if len(values) < 8 or len(values) % 2:
        raise ValueError
    points = np.reshape(values, (-1, 2))
    return [*points.min(0), *np.ptp(points, axis=0)]


def _without_inner_commas(lines: dict[int, str], path: Path) -> dict[int, list[str]] | None:
    """Split lines such as `12,5;8;30,25;40`, or return None if the file is not of that kind."""
    rows = {n: _cells(line) for n, line in lines.items()}
    cells = [cell for row in rows.values() if len(row) == 4 for cell in row]
    commas = [cell for cell in cells if "," in cell]
    if not commas or not all(map(_ONE_NUMBER.fullmatch, commas)):
        return None
    if any("." in cell for cell in commas) and all(map(_GROUPED.fullmatch, commas)):
        point = ""
    elif commas == cells and any("." in cell for cell in cells):
        return None  # the x,y pairs of a polygon
    else:
        point = "."
        # x,y pairs of a polygon and thousands look like decimals too.
        could_be_corners = commas == cells and not any(re.search(r",0\d", c) for c in commas)
        if could_be_corners or all(map(_GROUPED.fullmatch, commas)):
            number = next(n for n, line in lines.items() if "," in line)
            raise RanetError(
                f"{path}, line {number}: the commas in {lines[number].strip()[:80]!r} can be read"
                " in two ways: write decimals with a point, and use one separator throughout"
            )
    return {n: [cell.replace(",", point) for cell in row] for n, row in rows.items()}


def _cells(line: str) -> list[str]:
    """Split a line at what is sure to be a separator, leaving the commas within numbers."""
    if '"' in line:
        return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|([^\s,;"]+)', line)]
    cells = re.findall(r"[^\s;|]+", line)
    return cells if len(cells) > 1 else _FIELD.findall(line)
