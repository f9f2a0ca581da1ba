"""One set of names for the command line's options, the YAML keys and the report
notebook's parameters.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import yaml

from bmslit.errors import InputError, suggest


def _text(value: Any) -> str:
    if isinstance(value, Mapping | list | tuple):
        raise ValueError("must be a single value.")
    return str(value)


def _path(value: Any) -> str:
    return _text(value)


def _names(value: Any) -> str | list[str]:
    return (
        [_text(name) for name in value]
        if isinstance(value, list | tuple)
        else _text(value)
    )


def _whole(least: int) -> Callable[[Any], int]:
    def convert(value: Any) -> int:
        if not (str(value).isdecimal() and least <= int(value) < 2**32):
            raise ValueError(f"must be a whole number from {least} to {2**32 - 1}.")
        return int(value)

    return convert


def _fraction(value: Any) -> float:
    try:
        if 0 < float(value) < 1:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise ValueError("must be a number between 0 and 1, such as 0.1.")


def _one_of(*allowed: str) -> Callable[[Any], str]:
    def convert(value: Any) -> str:
        if value not in allowed:
            raise ValueError(f"is not known. {suggest(value, allowed)}")
        return value

    return convert


def _yes_or_no(value: Any) -> str:
    """YAML and papermill turn a yes into True."""
    word = str(value).lower()
    return _one_of("auto", "yes", "no")({"true": "yes", "false": "no"}.get(word, word))


def _mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError("must hold keys and values.")
    return dict(value)


def _option(
    convert: Any,
    shown: str,
    about: str,
    default: Any = None,
    where: str = "check select report",
) -> Any:
    """`shown` stands for the value in --help; `where` lists the commands that take it
    as a flag.
    """
    convert = convert or _one_of(*shown.split("|"))
    return field(
        default=default,
        metadata={"convert": convert, "shown": shown, "about": about, "where": where},
    )


@dataclass(frozen=True)
class Options:
    """What to analyse, and how. Build it with `Options.of`, which checks and converts
    each value.
    """

    table: str | None = _option(_path, "TABLE", "The measurements.", where="")
    label: str | None = _option(
        _text, "COL", "The column of classes, in the table or the sheet."
    )
    samples: str | None = _option(
        _path, "SHEET", "A sample sheet, joined to the table by sample name."
    )
    worksheet: str | None = _option(
        _text, "NAME", "The workbook's sheet of measurements."
    )
    example: str | None = _option(
        None, "alzheimer|leukemia", "A bundled study, in place of a table."
    )
    normalize: str | None = _option(
        None, "none|median", "Level the samples. [default: by format and values]"
    )
    missing: str = _option(
        None,
        "auto|low|random",
        "What an empty cell means. [default: by format and values]",
        "auto",
    )
    log: str = _option(
        _yes_or_no, "auto|yes|no", "Take log2 of the values. [default: auto]", "auto"
    )
    ct: str = _option(
        _yes_or_no, "auto|yes|no", "The values are PCR cycles. [default: auto]", "auto"
    )
    include: Any = _option(
        _names, "a,b", "Offer these columns, such as age, as markers."
    )
    exclude: Any = _option(_names, "a,b", "Leave these columns out.")
    control: str | None = _option(
        _text, "NAME", "The class that effects are measured against."
    )
    classes: Any = _option(_names, "A,B", "Compare only these classes.")
    order: Any = _option(_names, "A,B,C", "Treat the classes as stages, lowest first.")
    covariates: Any = _option(
        _names, "a,b", "Judge markers on what they add to these columns."
    )
    subject: str | None = _option(
        _text, "COL", "The column that links repeated samples of one subject."
    )
    model: str | None = _option(
        None,
        "conditional|partition|noisy|ordinal",
        "[default: ordinal for 3 or more stages, else conditional]",
    )
    search: str = _option(
        None, "auto|exact|sampled", "How panels are visited. [default: auto]", "auto"
    )
    size: int | None = _option(
        _whole(1), "K", "Consider only panels of exactly K markers."
    )
    max_markers: int | None = _option(
        _whole(1), "K", "Recommend the best panel of at most K markers."
    )
    fdr: float | None = _option(
        _fraction, "Q", "Recommend a list with this Bayesian false discovery rate."
    )
    prior: Any = _option(_mapping, "", "The partition models' prior.", where="")
    noise: Any = _option(
        _mapping, "", "The noisy model's prior for the noise.", where=""
    )
    panel_prior: Any = _option(_mapping, "", "The arguments of a PanelPrior.", where="")
    seed: int = _option(
        _whole(0), "N", "Seed for the chains and the folds. [default: 0]", 0
    )
    jobs: int | None = _option(_whole(1), "N", "Cores to use. [default: all]")
    scheduler: str | None = _option(
        _text, "ADDRESS", "Run on the Dask cluster with this scheduler."
    )
    predict: str | None = _option(
        _path, "TABLE", "A second cohort, to predict and score.", where="report"
    )
    predict_samples: str | None = _option(
        _path, "SHEET", "The second cohort's own sheet.", where="report"
    )
    annotations: str | None = _option(
        _path, "FILE", "Gene annotations, for cohesion.", where="report"
    )
    genes: str | None = _option(
        _path, "FILE", "A map from probes to genes, for cohesion.", where="report"
    )
    name: str | None = _option(
        _text, "TEXT", "The report's title; in a batch, its folder.", where="report"
    )
    out: str | None = _option(
        _path, "DIR", "Where to write. [default: report]", where="report"
    )

    @classmethod
    def of(cls, given: Mapping[str, Any], folder: Path | None = None) -> "Options":
        """Paths are taken from `folder`, if there is one."""
        known, values = {option.name: option.metadata for option in fields(cls)}, {}
        for key, value in given.items():
            name = str(key).replace("-", "_")
            if name not in known:
                raise InputError(f"There is no option {key!r}. {suggest(name, known)}")
            if value is None or value == "":
                continue
            try:
                values[name] = known[name]["convert"](value)
            except ValueError as error:
                raise InputError(
                    f"{name.replace('_', '-')}: {value!r} {error}"
                ) from None
            if folder and known[name]["convert"] is _path:
                values[name] = str(folder / Path(values[name]).expanduser())
        return cls(**values)

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return {
            f.name: getattr(self, f.name)
            for f in fields(self)
            if getattr(self, f.name) != f.default
        }


def read_params(path: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """A YAML file's top-level options, and those of each entry under `reports:`.

    Every value is read as text, so that a class named `no` or `007` keeps its name.
    """
    try:
        content = yaml.load(Path(path).read_bytes(), yaml.BaseLoader) or {}
        entries = content.pop("reports", []) if isinstance(content, dict) else None
        if not isinstance(entries, list) or not all(
            isinstance(entry, dict) for entry in entries
        ):
            raise InputError(
                "Write one 'key: value' a line, with a list of such blocks under "
                "'reports:'."
            )
        blocks = []
        for block in [content, *entries]:
            block = {
                key: None if value in ("null", "~") else value
                for key, value in block.items()
            }
            options = Options.of(block, Path(path).parent)
            blocks.append(
                {
                    name: getattr(options, name)
                    for name in (key.replace("-", "_") for key in block)
                }
            )
    except (OSError, yaml.YAMLError, InputError) as error:
        raise InputError(
            f"{path}: {getattr(error, 'strerror', None) or error}"
        ) from None
    return blocks[0], blocks[1:]
