"""Each family of exports is known by its own headers, and brings its own layout."""

from bmslit.study.formats.geo import read_geo
from bmslit.study.formats.olink import read_olink
from bmslit.study.formats.proteins import read_proteins
from bmslit.study.formats.somascan import read_somascan
from bmslit.study.formats.transitions import read_transitions
from bmslit.study.grid import Grid
from bmslit.study.layout import Layout
from bmslit.study.layouts.perseus import has_perseus_rows

READERS = [read_geo, read_somascan, read_olink, read_transitions, read_proteins]


def read_export(whole: Grid) -> Layout | None:
    """None for a plain table. Perseus keeps MaxQuant's headers, but not its values."""
    if has_perseus_rows(whole):
        return None
    return next(filter(None, (read(whole) for read in READERS)), None)
