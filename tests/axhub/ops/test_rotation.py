import io
import re
from datetime import UTC, datetime, timedelta

import pytest
from dotenv import dotenv_values
from typer.testing import CliRunner

from axhub.cli import build_cli
from axhub.hub_keys import new_secret, stored_keys
from axhub.ops.key_rotation import Ring
from hub_core.errors import StartupError
from tests.support.lab_pod import FIND, RRN, TYPED_RRN
from tests.support.scripted_model import call

OLD = new_secret()


def rotate(*arguments):
    done = CliRunner().invoke(build_cli(), ["keys", "rotate", *map(str, arguments)])
    said = done.output + str(done.exception or "")
    assert isinstance(done.exception, StartupError | None), done.exception
    assert not re.search("[0-9a-f]{64}", said)
    return said


async def test_tokens_work_on_old_and_new_replicas_at_each_step(start_hub, tmp_path):
    async def restart(step, *options):
        rotate(step, "--data-dir", tmp_path, *options)
        return await start_hub(keys=stored_keys(tmp_path), publish=False)

    async def mention(hub):
        turn = await hub.chat(TYPED_RRN)
        return turn.conversation, turn.one("start")["maskedMessage"]

    async def restores(hub, conversation, rrn, redeemed_at=None):
        # One pod, so that the test chooses which replica redeems the grant.
        first.pod.hub.base_url = (redeemed_at or hub).url
        turn = await hub.chat("조회", call(FIND, rrn=rrn), conversationId=conversation)
        return turn.one("tool_result").get("error", {}).get("code", "restored")

    first = await start_hub(keys=stored_keys(tmp_path))
    # A result stores its customer's RRN again, under the current key. `unused` gets no result.
    oldest, unused = await mention(first), await mention(first)
    added = await restart("add")
    assert await restores(first, *await mention(added)) == "restored"
    promoted = await restart("promote")
    newest = await mention(promoted)
    assert await restores(first, *newest) == "TOKEN_EXPIRED"
    assert await restores(added, *newest) == "restored"
    assert await restores(promoted, *oldest) == "restored"
    assert await restores(promoted, *newest, redeemed_at=added) == "restored"
    retired = await restart("retire", "--now")
    assert await restores(retired, *newest) == "restored"
    assert await restores(promoted, *newest, redeemed_at=retired) == "restored"
    assert await restores(retired, *unused) == "TOKEN_EXPIRED"
    await retired.chat(TYPED_RRN, conversationId=unused[0])
    assert await restores(retired, *unused) == "restored"
    assert first.pod.ran == [{"rrn": RRN}] * 7


@pytest.mark.parametrize(
    "text",
    [
        f"# 운영\nA=1\n\nAXHUB_VAULT_KEYS={OLD}\nB='two\nlines'\nnot a setting!\n",
        f'\ufeffAXHUB_VAULT_KEYS="{OLD}"\r\n\r\nB=$A # note\r\n',
        f"#AXHUB_VAULT_KEYS=gone\n  export AXHUB_VAULT_KEYS = '{OLD}'  # secret",
    ],
)
def test_an_env_file_keeps_everything_else(tmp_path, text):
    real, link = tmp_path / "real", tmp_path / ".env"
    real.write_bytes(text.encode())
    real.chmod(0o640)
    link.symlink_to(real)

    def step(*words):
        rotate(*words, "--env-file", link)
        stream = io.StringIO(real.read_text("utf-8-sig"))
        return dotenv_values(stream=stream)["AXHUB_VAULT_KEYS"].split(",")

    old, new = step("add")
    assert old == OLD
    assert step("add") == step("retire", "--now") == [OLD, new]
    assert step("promote") == step("promote") == step("retire") == [new, OLD]
    assert step("retire", "--now") == [new]
    assert real.read_bytes() == text.replace(OLD, new).encode()
    assert (real.stat().st_mode & 0o777, link.is_symlink()) == (0o640, True)
    assert {path.name for path in tmp_path.iterdir()} == {"real", ".env"}


@pytest.mark.parametrize(
    ("content", "step", "cause"),
    [
        (b"A=1\n", "add", "exactly once"),
        (f"AXHUB_VAULT_KEYS={OLD}\n".encode() * 2, "add", "exactly once"),
        (b"AXHUB_VAULT_KEYS=${OTHER}\n", "add", "64 hex digits"),
        (f"AXHUB_VAULT_KEYS={OLD}\n".encode("utf-16"), "add", "UTF-8"),
        (f"AXHUB_VAULT_KEYS={OLD}\n".encode(), "promote", "rotate add"),
        (
            f"# axhub keys rotate: added 0 0\nAXHUB_VAULT_KEYS={OLD}".encode(),
            "promote",
            "not match",
        ),
    ],
)
def test_a_file_that_cannot_take_the_step_is_left_alone(tmp_path, content, step, cause):
    (path := tmp_path / ".env").write_bytes(content)
    assert cause in rotate(step, "--env-file", path)
    assert path.read_bytes() == content


def test_the_old_key_stays_for_as_long_as_the_files_own_settings_need(tmp_path):
    promoted = Ring((OLD,)).add(then := datetime.now(UTC) - timedelta(hours=3)).promote(then)
    text = f"# axhub keys rotate: {promoted.note}\nAXHUB_VAULT_KEYS={','.join(promoted.keys)}\n"
    (path := tmp_path / ".env").write_text(text + "AXHUB_PII_MAX_AGE_SECONDS=14400\n")
    assert "may live until" in rotate("retire", "--env-file", path)
    path.write_text(text)
    assert "Only the new key" in rotate("retire", "--env-file", path)
