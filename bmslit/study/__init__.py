"""Files -> `Study`, and the preparation of its values."""

from bmslit.study.cohort import read_cohort
from bmslit.study.prepare import Prepare
from bmslit.study.read import load_example, read_study
from bmslit.study.study import Study

__all__ = ["Prepare", "Study", "load_example", "read_cohort", "read_study"]
