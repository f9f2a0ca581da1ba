"""What a column's name suggests that it holds. Its values have the last word."""

import re
from typing import Literal

Hint = Literal[
    "clinical", "date", "order", "outcome", "batch", "match", "subject", "id", "none"
]

# The first entry that shares a word with the name decides: "patient age" is clinical,
# "tumour site" is an outcome, and "batch group" is a batch.
WORDS: list[tuple[Hint, str]] = [
    (
        "clinical",
        "age sex gender male female weight height bmi bodyweight waist race ethnicity "
        "smoker smoking packyears alcohol education parity menopause rin pmi alter "
        "edad geschlecht sexo sexe gewicht peso",
    ),
    ("date", "date datum timestamp dob year"),
    ("order", "order injection acquisition position"),
    (
        "outcome",
        "diagnosis dx disease tumor tumour cancer stage grade histology subtype tissue "
        "outcome phenotype response responder survival relapse recurrence severity",
    ),
    (
        "batch",
        "batch plate run lot kit chip slide array lane flowcell plex set instrument "
        "machine scanner operator technician site center centre hospital clinic lab "
        "laboratory cohort",
    ),
    ("match", "pair match matched matching twin stratum"),
    (
        "subject",
        "subject patient participant donor individual person mouse rat animal "
        "bioreplicate",
    ),
    (
        "outcome",
        "label class classification group grouping condition status state type case "
        "control sick ill affected treatment treated arm time timepoint visit target y "
        "event score ratio title description source characteristics",
    ),
    ("id", "id ids identifier barcode mrn index row number no nr num code name"),
]
# Words that leave the meaning of a name as it is.
FILLER = set(
    [
        "is",
        "of",
        "in",
        "the",
        "body",
        "mass",
        "baseline",
        "sample",
        "specimen",
        "collection",
        "storage",
        "processing",
        "analysis",
        "assay",
        "study",
        "birth",
        "ms",
        "years",
        "yrs",
        "yr",
        "months",
        "days",
        "kg",
        "lb",
        "lbs",
        "cm",
        "m",
        "m2",
        "m²",
    ]
)
ALSO_GENES = {"kit", "chip", "set"}
UNIT = re.compile(r"[(\[].*?[)\]]")
CONCENTRATION = re.compile(r"(?i)\b[fpnµum]?(g|mol|i?u)/[dmµu]?l\b")
WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*|\d+")

_KNOWN = [(kind, set(words.split())) for kind, words in WORDS]
_ANY = FILLER.union(*(words for _, words in _KNOWN)) - ALSO_GENES


def words_of(name: str) -> list[str]:
    """The words of 'RunOrder' or 'Age at entry (years)', less units and occasions."""
    words = [word.casefold() for word in WORD.findall(UNIT.sub(" ", name))]
    return words[: words.index("at")] if "at" in words else words


def hint(name: str) -> Hint:
    """What any word of the name suggests. For a column known not to be a feature."""
    if CONCENTRATION.search(name):
        return "outcome"
    words = set(words_of(name))
    unknown: Hint = "id" if name.endswith("ID") else "none"
    return next((kind for kind, known in _KNOWN if words & known), unknown)


def plain_hint(name: str) -> Hint:
    """The same, unless words are left over, as in 'Sex hormone-binding globulin'."""
    plain = _ANY.issuperset(words_of(name)) and not CONCENTRATION.search(name)
    return hint(name) if plain and words_of(name) else "none"
