"""`axhub audit export`: the same export as the review page's, straight from the database."""

import asyncio
import getpass
import os
import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic import TypeAdapter, ValidationError

from axhub.commands.audit import open_log, progress_bar
from axhub.commands.run import DEFAULT_DATA_DIR, DataDir
from hub_core.errors import StartupError, describe_invalid

if TYPE_CHECKING:
    from audit_log.log import AuditLog
    from gateway.review.inquiries import Inquiries, TypedFilter

_DAY = ["%Y-%m-%d"]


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
    person: Annotated[str | None, typer.Option(help="A principal's id.")] = None,
    tool: Annotated[str | None, typer.Option(help="A tool's whole name.")] = None,
    action: Annotated[str | None, typer.Option(help="Such as model.request.")] = None,
    decision: Annotated[str | None, typer.Option(help="ALLOW, REVIEW or BLOCK.")] = None,
    trace: Annotated[str | None, typer.Option(help="A trace id.")] = None,
    data_dir: DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Write the matching records to a file, as CSV for Excel or as JSON lines."""
    from audit_log.checkpoints import Checkpoints
    from audit_log.log import AuditLog
    from audit_log.standing import is_key_of_log
    from gateway.review.inquiries import Reason, TypedFilter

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
        # Never an argument, which the shell's history would keep.
        "customer": typer.prompt("RRN", hide_input=True, err=True) if customer else None,
    }
    try:
        typed = TypedFilter.model_validate(fields)
    except ValidationError as error:
        raise StartupError(describe_invalid(error)) from None
    with open_log(data_dir) as (database, chain):
        if not database.transact(lambda db: is_key_of_log(db, chain), write=False):
            raise StartupError("The log's newest records were not signed with this audit key.")
        audit = AuditLog(database, chain, Checkpoints(data_dir, chain).latest())
        count = asyncio.run(_write(_inquiries(audit, data_dir), typed, reason, file))
    typer.echo(f"Exported {count} records to {file}.")


def _inquiries(audit: "AuditLog", data_dir: Path) -> "Inquiries":
    from axhub.config_file import load_config
    from axhub.hub_keys import AuditAccess
    from axhub.local import demo
    from axhub.settings import Settings, from_environment
    from gateway.review.inquiries import Inquiries
    from pii_gateway.detection.detector import build_detector
    from pii_gateway.keys import CustomerReferences
    from pii_gateway.scrubber import Scrubber

    key = from_environment(AuditAccess).reference_key
    if (data_dir / demo.KEYS_FILE).exists():
        local = demo.hub_keys(data_dir)
        key = local.reference_key if local.audit_key == audit.chain.key else key
    detector = build_detector(load_config(from_environment(Settings).config).detection)
    return Inquiries(audit, Scrubber(detector), CustomerReferences(key) if key else None)


async def _write(inquiries: "Inquiries", typed: "TypedFilter", reason: str, file: Path) -> int:
    from audit_log.export import Format
    from hub_core.caller import Attribution

    who = Attribution.of_the_hub().model_copy(update={"principal": f"(shell) {_account()}"})
    # The file gets its name only when it is whole.
    handle, unfinished = tempfile.mkstemp(".part", file.name, file.parent)
    try:
        with os.fdopen(handle, "wb") as output, progress_bar("Exporting") as progress:
            planned = await inquiries.export(who, typed, Format(file.suffix[1:].lower()), reason)
            async for chunk in planned.chunks(progress):
                output.write(chunk)
        await asyncio.to_thread(Path(unfinished).replace, file)
    finally:
        await asyncio.to_thread(Path(unfinished).unlink, missing_ok=True)
    return planned.records


def _account() -> str:
    try:
        return getpass.getuser()[:100]
    except (KeyError, OSError):  # A container's user may have no name.
        return "unnamed"
