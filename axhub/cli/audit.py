"""`axhub audit`: verifies and exports the log directly, with or without a running hub."""

import asyncio
import getpass
import os
import tempfile
from collections.abc import Iterator
from contextlib import aclosing, closing, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic import TypeAdapter, ValidationError

from axhub.cli.run import DEFAULT_DATA_DIR, DataDir
from hub_core.errors import HubError, StartupError, describe_invalid

if TYPE_CHECKING:
    from audit_log.chain import Chain
    from audit_log.export import Sent
    from audit_log.log import AuditLog
    from audit_log.review.service import AuditQueries, TypedFilter
    from audit_log.verification import Progress
    from hub_core.stores.database import Database

_DAY = ["%Y-%m-%d"]

app = typer.Typer(help="Work with the audit log.", no_args_is_help=True)


@app.command()
def verify(data_dir: DataDir = DEFAULT_DATA_DIR) -> None:
    """Exit 0 if the audit log is intact; else name the first bad record and exit 1."""
    from audit_log.checkpoints import Checkpoints
    from audit_log.purges import held_purge
    from audit_log.verification import verify as verify_chain

    with open_log(data_dir) as (database, chain), progress_bar("Verifying") as progress:
        verdict = verify_chain(database, chain, Checkpoints(data_dir, chain), progress)
        held = database.transact(lambda db: held_purge(db, chain), write=False)
    if held:
        typer.echo(held.message, err=True)
    if verdict.faults:
        first, *others = (fault.message for fault in verdict.faults)
        typer.echo("\n".join([f"The audit log is not intact: {first}.", *others]))
        raise typer.Exit(1)
    typer.echo(f"The audit log is intact: {verdict.records} records, up to {verdict.through_seq}.")


@app.command()
def export(
    file: Annotated[Path, typer.Argument(help="A new file, named *.csv or *.jsonl.")],
    reason: Annotated[str, typer.Option(help="Why. It is recorded in the log.")],
    first: Annotated[
        datetime | None, typer.Option("--from", formats=_DAY, help="The first day, in Korea.")
    ] = None,
    last: Annotated[
        datetime | None, typer.Option("--to", formats=_DAY, help="The last day, in Korea.")
    ] = None,
    customer: Annotated[bool, typer.Option("--customer", help="Ask for an RRN.")] = False,
    words: Annotated[bool, typer.Option("--words", help="Ask for words to find.")] = False,
    person: Annotated[
        str | None, typer.Option(help="A principal's id. It includes what agents did for them.")
    ] = None,
    tool: Annotated[str | None, typer.Option(help="A tool's whole name.")] = None,
    action: Annotated[str | None, typer.Option(help="Such as model.request.")] = None,
    decision: Annotated[str | None, typer.Option(help="ALLOW, REVIEW or BLOCK.")] = None,
    trace: Annotated[str | None, typer.Option(help="A trace id.")] = None,
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Write the matching records to a file, as CSV for Excel or as JSON lines."""
    from audit_log.checkpoints import Checkpoints
    from audit_log.log import AuditLog
    from audit_log.review.service import Reason, TypedFilter
    from audit_log.status import is_key_of_log

    if file.suffix.lower() not in (".csv", ".jsonl"):
        raise StartupError("The file's name must end in .csv or .jsonl.")
    if file.exists() or not file.parent.is_dir():
        raise StartupError(f"{file} exists already, or its folder does not.")
    try:
        reason = TypeAdapter(Reason).validate_python(reason)
    except ValidationError as error:
        raise StartupError(f"--reason: {describe_invalid(error)}") from None
    fields = {
        "since": first,
        "until": last and min(last, datetime(2999, 1, 1)) + timedelta(days=1),  # noqa: DTZ001
        "principal": person,
        "tool": tool,
        "action": action,
        "decision": decision and decision.upper(),
        "trace_id": trace,
        # Never arguments, which the shell's history would keep.
        "customer": typer.prompt("RRN", hide_input=True, err=True) if customer else None,
        "words": typer.prompt("Words", hide_input=True, err=True) if words else None,
    }
    try:
        typed = TypedFilter.model_validate(fields)
    except ValidationError as error:
        raise StartupError(describe_invalid(error)) from None
    with open_log(data_dir) as (database, chain):
        if not database.transact(lambda db: is_key_of_log(db, chain), write=False):
            raise StartupError("The log's newest records were not signed with this audit key.")
        audit = AuditLog(database, chain, Checkpoints(data_dir, chain).latest())
        sent = asyncio.run(_write(_queries(audit, data_dir), typed, reason, file))
    typer.echo(f"Exported {sent.records} records to {file}.")
    if sent.damaged:
        advice = "They are marked in the file. Run `axhub audit verify`."
        typer.echo(f"Damaged records: {sent.damaged}. {advice}", err=True)


@contextmanager
def open_log(data_dir: Path) -> Iterator[tuple["Database", "Chain"]]:
    """Opens a deployment's log if the environment names one, and else that of `axhub up`."""
    from audit_log.chain import Chain
    from axhub.data_folder import DATABASE_FILE, KEYS_FILE, sqlite_url
    from axhub.hub_keys import AuditAccess, stored_keys
    from axhub.settings import from_environment
    from hub_core.stores.database import Database

    access = from_environment(AuditAccess)
    url, key = access.database_url and access.database_url.get_secret_value(), access.audit_key
    if not (url or (data_dir / DATABASE_FILE).exists()):
        raise StartupError(f"{data_dir} has no database, and AXHUB_DATABASE_URL is not set.")
    if not (url and key) and (data_dir / KEYS_FILE).exists():
        key = stored_keys(data_dir).audit_key
    if not key:
        raise StartupError(f"{data_dir} has no {KEYS_FILE}, and AXHUB_AUDIT_KEY is not set.")
    try:
        with closing(Database(url or sqlite_url(data_dir))) as database:
            yield database, Chain(key)
    except HubError as error:
        raise StartupError(error.message) from None
    except OSError as error:
        raise StartupError(f"{error.filename}: {error.strerror}.") from None


@contextmanager
def progress_bar(label: str) -> Iterator["Progress"]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    columns = (*Bar.get_default_columns(), MofNCompleteColumn())
    with Bar(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _queries(audit: "AuditLog", data_dir: Path) -> "AuditQueries":
    from audit_log.review.service import AuditQueries
    from axhub.config_file import load_config
    from axhub.data_folder import KEYS_FILE
    from axhub.hub_keys import AuditAccess, stored_keys
    from axhub.settings import Settings, from_environment
    from pii_gateway.detection.build import build_detector
    from pii_gateway.masking.service import VaultlessMasker
    from pii_gateway.vault.keys import CustomerReferences

    key = from_environment(AuditAccess).reference_key
    if (data_dir / KEYS_FILE).exists():
        local = stored_keys(data_dir)
        key = local.reference_key if local.audit_key == audit.chain.key else key
    detector = build_detector(load_config(from_environment(Settings).config).detection)
    return AuditQueries(
        audit, audit.database, VaultlessMasker(detector), CustomerReferences(key) if key else None
    )


async def _write(queries: "AuditQueries", typed: "TypedFilter", reason: str, file: Path) -> "Sent":
    from audit_log.export import Format
    from hub_core.caller import Attribution

    who = Attribution.of_the_hub().model_copy(update={"principal": f"(shell) {_account()}"})
    # The file gets its name only when it is whole.
    handle, unfinished = tempfile.mkstemp(".part", file.name, file.parent)
    try:
        with os.fdopen(handle, "wb") as output, progress_bar("Exporting") as progress:
            planned = await queries.export(who, typed, Format(file.suffix[1:].lower()), reason)
            async with aclosing(queries.send(who, planned, progress)) as chunks:
                async for chunk in chunks:
                    output.write(chunk)
                    # A full disk must fail before the log calls the export complete.
                    output.flush()
        await asyncio.to_thread(Path(unfinished).replace, file)
    finally:
        await asyncio.to_thread(Path(unfinished).unlink, missing_ok=True)
    return planned.sent


def _account() -> str:
    try:
        return getpass.getuser()[:100]
    except (KeyError, OSError):  # A container's user may have no name.
        return "unnamed"
