"""What a column's name suggests that it holds. Its values have the last word."""

import re
import unicodedata
from typing import Literal

from bmslit.study.names import key

Hint = Literal[
    "clinical",
    "date",
    "order",
    "batch",
    "outcome",
    "match",
    "subject",
    "derived",
    "id",
    "none",
]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PERSONAL = _words("age weight height bmi alter edad idade eta gewicht peso poids")
ANIMAL = _words("mouse rat animal")
# The first entry that shares a word with the name decides: "patient age" is clinical,
# and "batch group" is a batch.
ABOUT_SAMPLES: list[tuple[Hint, frozenset[str]]] = [
    (
        "clinical",
        PERSONAL
        | _words(
            "sex gender male female bodyweight waist race ethnicity smoker smoking "
            "packyears alcohol education parity menopause rin pmi geschlecht sexo sexe"
        ),
    ),
    ("date", _words("date datum timestamp dob year")),
    ("order", _words("order injection acquisition position")),
    (
        "batch",
        _words(
            "batch plate run lot kit chip slide array lane flowcell plex set "
            "instrument machine scanner operator technician site center centre "
            "hospital clinic lab laboratory cohort storage processing"
        ),
    ),
    (
        "outcome",
        _words(
            "diagnosis dx disease tumor tumour cancer stage grade histology subtype "
            "tissue outcome phenotype response responder survival relapse recurrence "
            "severity"
        ),
    ),
    ("match", _words("pair match matched matching twin stratum")),
    (
        "subject",
        ANIMAL
        | _words(
            "subject patient participant donor individual person bioreplicate proband "
            "paciente paziente"
        ),
    ),
    ("derived", _words("score prediction predicted probability")),
    (
        "outcome",
        _words(
            "label class classification group grouping condition status state type "
            "case control sick ill affected treatment treated arm time timepoint visit "
            "target y event ratio title description characteristics"
        ),
    ),
    ("id", _words("id ids identifier barcode mrn index row obs unnamed record tube")),
    ("id", _words("number no nr num code name file replicate")),
]
# Words that leave the meaning of a name as it is.
FILLER = _words(
    "is of in the body mass baseline sample specimen collection analysis assay study "
    "birth ms raw years yrs yr months days kg lb lbs cm m"
)
ALSO_GENES = _words("kit chip set eta")
KNOWN = FILLER.union(*(words for _, words in ABOUT_SAMPLES)) - ALSO_GENES

# Words in the names of the columns of a feature table, or of long form.
IDENTIFIER = _words("id ids identifier accession index geneid entrez uniprot probe")
FEATURE = _words(
    "feature protein proteins gene genes symbol analyte assay marker biomarker "
    "variable metabolite compound lipid target cytokine mirna transcript taxon"
)
CYCLES = _words("ct cq cp crt")
QUANTITY = CYCLES | _words(
    "normalized normalised abundance abundances intensity area counts count reads tpm "
    "fpkm rpkm cpm scaled value values concentration conc npx quantity expression "
    "level result mfi height"
)
ANNOTATION = _words(
    "chr chromosome start end stop strand length width gc mz rt retention mass mw aas "
    "charge coverage peptides psm psms sequences description formula adduct score prob "
    "reference min max sd cv rsd error fold fc logfc fdr lod loq lloq uloq dilution "
    "unit units found"
)
SUMMARY = _words("mean average avg ave median sum total ratio")
# In long form, numbers about a measurement that are not its result.
AUXILIARY = ANNOTATION | _words(
    "se sem conf threshold baseline bead beads is istd standard tm well"
)
STATISTIC = re.compile(r"(row|calc)?(mz|pi)|.*[pq]val(ue)?.*|(adj)?[pq](adj)?")
OCCASION = _words("visit time timepoint day week month replicate rep repeat dose")

SAMPLE_NAME = re.compile(
    r"(sample|specimen)(ids?|identifier|name|no|nr|number|code)?|id"
)
LABEL_NAME = re.compile(
    r"(label|(sample|r)?(group|condition)|grouping|class"
    r"|diagnosis|outcome|phenotype|status)\d?|disease"
)
BRACKETS = re.compile(r"[(\[].*?[)\]]")
CONCENTRATION = re.compile(r"(?i)(\b|_)[fpnµμum]?(g|mol|i?u)[/_][dmµμu]?l\b")
# Such as 2^-ddCt and -dCt, in which higher already means more.
FROM_CYCLES = re.compile(r"(?i)2\s*\^|(^|[\s(\[_])[-−]\s*[(dΔc]|neg|minus|\brq\b|fold")
WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*|\d+")


def words_of(name: str) -> list[str]:
    """The words of 'RunOrder' or 'Age at entry (years)', less units and occasions."""
    words = _split(BRACKETS.sub(" ", name))
    return words[: words.index("at")] if "at" in words else words


def hint(name: str) -> Hint:
    """What any word of the name suggests. For a column known not to be a feature."""
    if CONCENTRATION.search(name):
        return "outcome"
    words = words_of(name)
    if words[:2] == ["source", "name"]:  # GEO's name for the tissue
        return "outcome"
    unknown: Hint = "id" if name.endswith("ID") else "none"
    return next((kind for kind, known in ABOUT_SAMPLES if known & set(words)), unknown)


def plain_hint(name: str) -> Hint:
    """The same, unless words are left over, as in 'Sex hormone-binding globulin'."""
    words = words_of(name)
    if not words or CONCENTRATION.search(name):
        return "none"
    if KNOWN.issuperset(words) or words[0] == "unnamed":
        return hint(name)
    if len(words) == 1 or words[1].isdigit():  # such as BMI1
        return "none"
    if words[0] in PERSONAL - ALSO_GENES and len(words) <= 3:
        return "clinical"
    if words[-1] == "id" and not name.isupper():
        return "id"
    return "derived" if hint(words[-1]) == "derived" else "none"


def mentions(name: str, vocabulary: frozenset[str]) -> frozenset[str]:
    """The words of the name, those in brackets too, that are in the vocabulary."""
    return vocabulary.intersection(_split(name))


def quantity_in(name: str) -> str:
    """Such as 'abundances scaled', for 'Abundances (Scaled): F1'."""
    return " ".join(sorted(mentions(name, QUANTITY)))


def names_a_quantity(name: str) -> bool:
    return bool(mentions(name, QUANTITY) or CONCENTRATION.search(name))


def only_names_a_quantity(name: str) -> bool:
    """True of 'Conc (pg/mL)' and 'Mean value', but not of 'IL6 (pg/mL)'."""
    words = words_of(CONCENTRATION.sub(" ", name))
    return names_a_quantity(name) and (QUANTITY | SUMMARY).issuperset(words)


def names_cycles(name: str) -> bool:
    """True of 'Cq Mean' and 'miR-21 C(t)', but not of the sample 'CT12'."""
    name = re.sub(r"\(t\)|т", "t", name)  # StepOne writes a Cyrillic letter
    if FROM_CYCLES.search(name) or re.fullmatch(r"\w\w[\W_]?\d+", name):
        return False
    return bool(mentions(name, CYCLES))


def annotates(name: str) -> bool:
    """Whether, in a feature table, the name speaks of the features."""
    if not name or STATISTIC.fullmatch(key(name)):
        return True
    return bool(mentions(name, ANNOTATION | SUMMARY | IDENTIFIER | FEATURE))


def names_samples(name: str) -> bool:
    return bool(SAMPLE_NAME.fullmatch(key(name)))


def names_classes(name: str) -> bool:
    return bool(LABEL_NAME.fullmatch(key(name)))


def names_an_axis(name: str) -> bool:
    """Whether the name could stand in a table's corner, as 'sample' or 'gene id' do."""
    words = set(words_of(name))
    corner = FEATURE | IDENTIFIER | {"name"}
    return names_samples(name) or bool(words) and words <= corner


def _split(name: str) -> list[str]:
    if not name.isascii():  # 'Âge' is 'Age'
        letters = unicodedata.normalize("NFKD", name)
        name = "".join(
            letter for letter in letters if not unicodedata.combining(letter)
        )
    return [word.casefold() for word in WORD.findall(name)]
