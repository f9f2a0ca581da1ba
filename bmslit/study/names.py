"""What columns and samples are called, and when two spellings mean the same."""

import re
from collections.abc import Iterable

# Each pattern is matched against the whole of `key(name)`.
_ID = "(ids?|identifier|name|no|nr|num|number|code)"
SAMPLE = f"(sample|specimen){_ID}?|id"
SUBJECT = (
    f"(subject|patient|participant|donor|individual|mouse|rat|animal"
    f"|bioreplicate){_ID}?"
)
ID = f"(run|file|rawfile|record|tube){_ID}?|(case|lab|study){_ID}|name|barcode|mrn"
COUNTER = rf"(row|obs){_ID}?|index|(unnamed\d+)?"
BATCH = f"(batch|plate|site|center|centre|cohort|replicate|visit){_ID}?"
LABEL = (
    r"(label|(sample|r)?(group|condition)|grouping|class"
    r"|diagnosis|outcome|phenotype|status)\d?|disease"
)
CODE = "stage|grade|(run|injection)order"
FEATURE = (
    f"(feature|protein|gene|analyte|assay|(bio)?marker|variable|metabolite|probe|target)"
    f"({_ID}|symbol)?"
)
VALUE = (
    r"(log\d*)?(value|intensity|abundance|expression|concentration|quantity"
    r"|level|area|count|result|npx)"
)
SUMMARY = {"total", "totals", "grandtotal", "sum", "mean", "average", "median"}
RAW_FILE = re.compile(
    r"(?:.*[/\\])?(.+?)(?:\.(?:raw|d|wiff2?|mzx?ml|dia|htrms))+", re.IGNORECASE
)
PUNCTUATION = re.compile(r"[\W_]")


def key(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return PUNCTUATION.sub("", name.casefold())


def find(names: Iterable[str], *wanted: str) -> str | None:
    """The first wanted column that is there: spelled the same, or else the only one
    spelled alike.
    """
    names = list(names)
    for name in wanted:
        if name in names:
            return name
        target = key(name)
        if len(alike := [other for other in names if key(other) == target]) == 1:
            return alike[0]
    return None


def named(names: Iterable[str], *patterns: str) -> list[str]:
    """The names that match, those of the first pattern first."""
    keys = {name: key(name) for name in names}
    return [
        name
        for pattern in map(re.compile, patterns)
        for name in keys
        if pattern.fullmatch(keys[name])
    ]


def ends_in_id(name: str) -> bool:
    """True of 'biobank_id' and 'EntrezID', but not of 'BID' or 'uric acid'."""
    return bool(re.search(r"[ _.]id$|[a-z _.]I[Dd]$", name))


def run_name(name: str) -> str:
    """A raw file's name without folder and extension; any other name as it is."""
    return match[1] if (match := RAW_FILE.fullmatch(name)) else name


def loose(name: str) -> tuple[str, ...]:
    """A sample id without case, punctuation or leading zeros: 'S-01' is 's1', but
    '1_11' is not '11_1'.
    """
    return tuple(
        part.lstrip("0")
        for part in re.findall(r"\d+|[^\W\d_]+|[+-]$", run_name(name).casefold())
    )
