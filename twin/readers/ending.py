"""The end of a text file: empty rows, a footer, or a last row that was cut short."""

from twin.readers.cells import kind_of, number
from twin.readers.layout import Layout, split
from twin.readers.table import warn

ROWS_COMPARED = 1000
FEWEST_TELLING_ROWS = 16
LONGEST_FOOTER = 20


def whole_rows(text: str, layout: Layout) -> str:
    """The last block of a file, up to its last whole row of data."""
    text = text.rstrip("\0\x1a")
    *lines, unended = text.split("\n")
    if unended.strip() and not _is_footer(unended, layout) and _is_cut(unended, lines, layout):
        warn(f"it is cut short: left out its last, partial row {unended[:80]!r}")
    else:
        lines.append(unended)
    footer: list[str] = []
    while lines and len(footer) < LONGEST_FOOTER:
        if not lines[-1].strip(" `" + layout.separator):
            lines.pop()
        elif _is_footer(lines[-1], layout):
            footer.append(lines.pop())
        else:
            break
    if len(footer) == LONGEST_FOOTER:  # too many to be remarks: let them be reported as bad rows
        lines += reversed(footer)
    elif footer:
        warn(f"left out the footer that starts {footer[-1][:80]!r}")
    elif lines and any(cells := split(lines[-1], layout.separator)) and len(cells) < layout.needed:
        warn(f"it is cut short: left out its last, partial row {lines.pop()[:80]!r}")
    return "\n".join(lines) + "\n"


def _is_footer(line: str, layout: Layout) -> bool:
    first = split(line, layout.separator)[0]
    if layout.kinds[0] == "text":
        return first.casefold() in ("total", "sum", "mean", "average")
    return kind_of(first) == "text" and first.lstrip("#*% ")[:1].isalpha()


def _is_cut(line: str, before: list[str], layout: Layout) -> bool:
    """Many programs write no last line end, so the row counts as cut only if it is unlike the others."""
    cells = split(line, layout.separator)
    if len(cells) != len(layout.kinds):
        return len(cells) < layout.needed
    if not any(cells) or layout.kinds[-1] == "text":
        return False
    rows = (split(row, layout.separator) for row in before[-ROWS_COMPARED:])
    above = [row[-1] for row in rows if len(row) == len(cells)]
    last = cells[-1]
    if kind_of(last) == "text" or (last == "-" and last not in above):
        return True
    if len(above) < FEWEST_TELLING_ROWS:
        return False
    if len(last.lstrip("+-")) < min(len(cell.lstrip("+-")) for cell in above):
        return True
    # A number that lost its exponent is long enough, but far too large.
    sizes = [abs(value) for cell in [*above, last] if (value := number(cell, layout.decimal))]
    lost_exponent = any("e-" in cell.lower() for cell in above) and len(sizes) > 1
    return lost_exponent and sizes[-1] > 2 * max(sizes[:-1])
