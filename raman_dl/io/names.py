"""Labels and ids as people type them: "Tumour", "tumour " and "TUMOUR" are one class."""

import unicodedata

import numpy as np
import pandas as pd


def as_text(cell: object) -> str:
    """A cell as trimmed text. A spreadsheet's 7.0 is "7", and a missing cell is ""."""
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(int(cell) if cell.is_integer() else cell)
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    text = cell.decode() if isinstance(cell, bytes) else str(cell)
    return " ".join(unicodedata.normalize("NFC", text).split())


def name_key(name: str) -> str:
    """What two spellings of one name share. macOS writes the accents of file names decomposed."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def unify_names(cells: pd.Series) -> pd.Series:
    """The cells as text, with names that differ only in case or spaces spelled one way.

    The commonest spelling wins, and among equals the last in sort order (so lower case), which
    keeps the result independent of the order of rows. Missing cells become "".
    """
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    texts = [as_text(cell) for cell in np.asarray(distinct)]
    uses = pd.Series(np.bincount(codes), index=texts).groupby(level=0).sum()
    spelling = {name_key(text): text for text in uses.sort_values(kind="stable").index}
    unified = np.array([spelling[name_key(text)] for text in texts], dtype=object)
    return pd.Series(unified[codes], index=cells.index, name=cells.name, dtype="str")
