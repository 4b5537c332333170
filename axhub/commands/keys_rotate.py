"""`axhub keys rotate`: replaces the vault key while conversations go on."""

from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from axhub.commands.run import DEFAULT_DATA_DIR
from hub_core.errors import StartupError, describe_invalid


class Step(StrEnum):
    ADD = "add"
    PROMOTE = "promote"
    RETIRE = "retire"


def rotate(
    step: Annotated[Step, typer.Argument(help="In this order. Restart every hub after each.")],
    env_file: Annotated[Path | None, typer.Option(help="A deployment's settings.")] = None,
    data_dir: Annotated[Path | None, typer.Option(help="The data folder of `axhub up`.")] = None,
    now: Annotated[
        bool, typer.Option("--now", help="Retire without waiting. Older values expire at once.")
    ] = False,
) -> None:
    """Rotate the vault key: add a new one, promote it to encrypt, then retire the old one.

    No other key can rotate without loss. A new token key closes every conversation so far.
    A new reference key parts customers from their audit records and principals. A new audit key
    leaves earlier records unverifiable. A new gateway secret needs new credentials in every pod.
    """
    from axhub.ring_files import DemoKeysFile, EnvFile
    from axhub.rotation import old_key_life
    from axhub.settings import ENV_PREFIX
    from hub_core.limits import Limits

    if env_file and data_dir:
        raise StartupError("Give --env-file or --data-dir, not both.")
    if not (env_file or data_dir) and Path(".env").exists():
        raise StartupError("Say which keys: give --env-file .env, or --data-dir for `axhub up`.")
    if now and step is not Step.RETIRE:
        raise StartupError("--now goes with retire.")
    file = EnvFile(env_file) if env_file else DemoKeysFile(data_dir or DEFAULT_DATA_DIR)
    given = {name: file.settings.get(f"{ENV_PREFIX}{name}".upper()) for name in Limits.model_fields}
    try:
        wait = old_key_life(Limits.model_validate({k: v for k, v in given.items() if v}))
    except ValidationError as error:
        raise StartupError(f"Bad setting: {describe_invalid(error)}") from None
    moment = datetime.now(UTC)
    if step is Step.ADD:
        ring = file.ring.add(moment)
        said = "Added a key, which only decrypts. Restart every hub, and only then run `promote`."
    elif step is Step.PROMOTE:
        ring = file.ring.promote(moment)
        due = f"{moment + wait + timedelta(minutes=1):%Y-%m-%d %H:%M} UTC"
        said = f"The new key encrypts. Restart every hub now, and run `retire` after {due}."
    else:
        ring = file.ring.retire(moment, timedelta() if now else wait)
        said = "Only the new key is left. Restart every hub, and back this file up."
    file.write(ring)
    typer.echo(f"{file.path}: {said}")
