"""The plain way: sort each group's rows."""

import numpy as np


def best_rows(cells, values, size, op, n):
    """Rows of shape (size, n). A cell of -1 drops its row."""
    groups = [[] for _ in range(size)]
    for row, (cell, value) in enumerate(zip(cells.tolist(), values.tolist(), strict=True)):
        if cell >= 0 and value == value:
            groups[cell].append(({"min": value, "max": -value, "first": row, "last": -row}[op], row))
    rows = np.full((size, n), -1)
    for cell, group in enumerate(groups):
        kept = [row for _, row in sorted(group)[:n]]
        rows[cell, : len(kept)] = kept
    return rows


def values_at(values, rows):
    return np.where(rows >= 0, values[rows], np.array(np.nan if values.dtype.kind == "f" else 0, values.dtype))


def pixels(x, lo, hi, count):
    x = x.astype(np.float64)
    scale = count / (hi - lo)
    inside = (x >= lo) & (x <= hi)
    return np.where(inside, np.minimum((np.where(inside, x, lo) * scale + -lo * scale).astype(int), count - 1), -1)
