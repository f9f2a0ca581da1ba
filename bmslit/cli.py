"""The `bmslit` command. Each subcommand imports what it needs, so that --help is
immediate.
"""

import signal
import sys
import warnings
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from bmslit import __version__
from bmslit.errors import InputError
from bmslit.options import Options, read_params


def _with_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(fields(Options)):
        if command.__name__ in (about := option.metadata)["where"]:
            flag = "--" + option.name.replace("_", "-")
            command = click.option(flag, metavar=about["shown"], help=about["about"])(
                command
            )
    params = click.option(
        "--params", metavar="FILE.yaml", help="Options in a file; flags override it."
    )
    return click.argument("table", required=False)(params(command))


def _gather(params: str | None, flags: dict[str, Any]) -> tuple[Options, list[Options]]:
    """The options for the whole run, and for each report of a batch. The latest source
    of data wins.
    """

    def merged(*layers: dict[str, Any]) -> Options:
        values: dict[str, Any] = {}
        for layer in layers:
            values |= (
                {"table": None, "example": None}
                if layer.get("table") or layer.get("example")
                else {}
            )
            values |= layer
        return Options.of(values)

    top, entries = read_params(params) if params else ({}, [])
    flags = {name: value for name, value in flags.items() if value is not None}
    return merged(top, flags), [merged(top, entry, flags) for entry in entries]


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__)
def commands() -> None:
    """Find the few markers that separate your groups, and how sure that is."""


@commands.command()
@_with_options
def check(params: str | None, **flags: Any) -> None:
    """Print how a table was read, and any cautions. Nothing is fitted."""
    options, batch = _gather(params, flags)
    from bmslit.report.reading import PARTITION_MODELS, account, read

    for number, job in enumerate(batch or [options], 1):
        if batch:
            click.echo(f"\nReport {job.name or number}")
        study = read(job)
        if job.model in PARTITION_MODELS:
            from bmslit.report.request import check_prior

            check_prior(job, study)
        click.echo("\n".join(account(study)))


@commands.command()
@_with_options
def select(params: str | None, **flags: Any) -> None:
    """Print the table of markers as CSV, without validation."""
    options, batch = _gather(params, flags)
    if batch:
        raise InputError(
            f"{params} lists several reports, and select prints one table. Use bmslit "
            "report."
        )
    from bmslit.report.request import analyse, as_csv, headline

    analysis = analyse(options)
    cautions = [f"Caution: {caution}" for caution in analysis.study.cautions]
    for line in [*analysis.notes, headline(analysis), *cautions]:
        click.echo(line, err=True)
    click.echo(as_csv(analysis.markers).encode(), nl=False)


@commands.command()
@_with_options
def report(params: str | None, **flags: Any) -> None:
    """Write a validated report. With no TABLE, on the alzheimer example."""
    options, batch = _gather(params, flags)
    from bmslit.report.run import write_reports

    click.echo(f"Wrote {write_reports(options, batch)}", err=True)


@commands.command()
@click.argument("folder", metavar="DIR")
@click.option(
    "--html", is_flag=True, help="Write linked web pages, which work offline, instead."
)
def notebooks(folder: str, html: bool) -> None:
    """Copy the chapters into DIR, to read and run in Jupyter."""
    from bmslit.report.book import copy_notebooks, write_book

    click.echo(f"Wrote {(write_book if html else copy_notebooks)(folder)}", err=True)


def main() -> None:
    """Bad input ends with status 2 and one message; an interruption with status 130."""
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        commands(standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (InputError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except click.Abort:
        click.echo("Interrupted.", err=True)
        sys.exit(130)
