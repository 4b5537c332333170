"""What only the chain has: keys, roles, blocks and nonces."""

import asyncio
from collections import Counter

import pytest
from aiohttp import web
from eth_utils import keccak

from gateway.trust.chain import contract
from gateway.trust.registry import TrustRecord
from hub_core.errors import BadRequestError, ConflictError, ForbiddenError, UnavailableError
from scripts.compile_contract import render_artifact
from scripts.conformance_suite import PROGRAMS
from tests.gateway.test_trust_registries import TOOL, pin
from tests.support.programs import require

VENDORS = ("vendor", TOOL[1])


def test_the_artifact_is_what_the_source_compiles_to():
    require(str(PROGRAMS / "solcjs"))
    assert render_artifact() == contract.ARTIFACT.read_text("utf-8")


async def test_each_key_has_only_its_role(chain):
    publisher, reviewer, stranger, operator = [
        await chain.open(who) for who in ("publisher", "reviewer", "stranger", "operator")
    ]
    known = chain.anvil.addresses
    await publisher.register(pin("vendor"), 0)
    for refused in (
        reviewer.register(pin("vendor", digit="b"), 1),
        publisher.approve(*VENDORS, "1", 1),
        publisher.restore(*VENDORS, "1", 1),
        stranger.revoke(*VENDORS),
        reviewer.set_approver(known["stranger"], may=True),
    ):
        with pytest.raises(ForbiddenError):
            await refused
    await reviewer.approve(*VENDORS, "1", 1)
    assert (await publisher.revoke(*VENDORS)).revoked
    await operator.set_approver(known["reviewer"], may=False)
    with pytest.raises(ForbiddenError):
        await reviewer.restore(*VENDORS, "1", 3)
    await operator.set_approver(known["stranger"], may=True)
    assert not (await stranger.restore(*VENDORS, "1", 3)).revoked

    logs = chain.anvil.ask("eth_getLogs", {"address": chain.address, "fromBlock": "0x0"})
    changes = [log["topics"] for log in logs if len(log["topics"]) == 4]
    actors = ("publisher", "reviewer", "publisher", "stranger")
    assert [topics[3][-40:] for topics in changes] == [known[a][2:].lower() for a in actors]
    named = contract.call_data("idOf", known["publisher"], "/".join(VENDORS))[10:]
    assert {topics[1] for topics in changes} == {"0x" + keccak(hexstr=named).hex()}


async def test_a_name_taken_under_another_address_is_not_the_publishers(chain):
    operator = await chain.open("operator")
    chain.write(publishers={"tests": chain.anvil.addresses["publisher"]})
    await (await chain.open("publisher")).register(pin(digit="b"), 0)
    assert (await operator.get(*TOOL), await operator.records()) == (None, [])
    own = await operator.register(pin(), 0)
    assert await operator.records() == [own]


async def test_a_change_that_cannot_be_made_says_why_and_sends_nothing(chain):
    operator, before = await chain.open("operator"), chain.anvil.sent_by("operator")
    for unfit in (pin(name="x" * 1024), pin(version=""), pin(version="1" * 33)):
        with pytest.raises(BadRequestError):
            await operator.register(unfit, 0)
    with pytest.raises(ConflictError, match="no address for publisher nobody"):
        await operator.register(pin("nobody"), 0)
    assert chain.anvil.sent_by("operator") == before
    chain.write(publishers={"tests": chain.anvil.addresses["penniless"]})
    with pytest.raises(UnavailableError, match="cannot pay for gas"):
        await (await chain.open("penniless")).register(pin(), 0)


async def test_replicas_that_share_a_key_all_get_their_changes_in(chain):
    replicas = [await chain.open("operator") for _ in range(3)]
    before = chain.anvil.sent_by("operator")
    made = await asyncio.gather(
        *(replicas[n % 3].register(pin(name=f"tool-{n}"), 0) for n in range(9))
    )
    assert Counter(await replicas[0].records()) == Counter(made)
    assert chain.anvil.sent_by("operator") == before + 9


@pytest.fixture
def mine(anvil):
    """No block is made until the test asks for one."""

    async def block_with(transactions):
        while int(anvil.ask("txpool_status")["pending"], 16) < transactions:
            await asyncio.sleep(0.02)
        anvil.ask("evm_mine")

    yield block_with
    anvil.ask("evm_setAutomine", True)


async def test_the_loser_of_a_race_within_a_block_gets_the_same_conflict(chain, mine):
    async def dry_run_without_pending_changes(request):
        if request["method"] == "eth_estimateGas":
            request["params"].append("latest")

    relay = await chain.relay()
    relay.interfere = dry_run_without_pending_changes
    first, second = [
        await chain.open(who, chain_rpc_url=relay.url) for who in ("operator", "reviewer")
    ]
    await first.register(pin(), 0)
    chain.anvil.ask("evm_setAutomine", False)
    approvals = (registry.approve(*TOOL, "1", 1) for registry in (first, second, first))
    *outcomes, _ = await asyncio.gather(*approvals, mine(3), return_exceptions=True)
    assert Counter(map(type, outcomes)) == {TrustRecord: 1, ConflictError: 2}


async def test_a_change_that_another_process_displaces_is_sent_again(chain):
    relay, rival = await chain.relay(), await chain.open("operator")
    registry = await chain.open("operator", chain_rpc_url=relay.url)

    async def accept_then_displace(request):
        if request["method"] != "eth_sendRawTransaction":
            return None
        relay.interfere = None
        await rival.register(pin(name="rival"), 0)
        return web.json_response({"result": "0x"})

    relay.interfere = accept_then_displace
    assert await registry.register(pin(), 0) == await rival.get(*TOOL)
    assert relay.methods.count("eth_sendRawTransaction") == 2


async def test_an_entry_that_is_not_text_does_not_spoil_the_list(chain):
    registry = await chain.open("operator")
    data = contract.call_data("register", "tests/XX", "1", bytes(32), bytes(32), 0)
    await registry._signer.transact(registry._address, data.replace(b"XX".hex(), "fffe"))
    own = await registry.register(pin(), 0)
    assert await registry.records() == [own]


async def test_a_change_with_no_receipt_is_not_reported_as_failed(chain):
    relay = await chain.relay()
    registry = await chain.open("operator", chain_rpc_url=relay.url)

    async def lose_receipts(request):
        if request["method"] == "eth_getTransactionReceipt":
            return web.Response(status=502)
        return None

    relay.interfere = lose_receipts
    with pytest.raises(UnavailableError, match=r"0x\w{64} is unconfirmed"):
        await registry.register(pin(), 0)
    assert relay.methods.count("eth_sendRawTransaction") == 1


async def test_a_node_that_lags_cannot_undo_a_revocation(chain):
    registry = await chain.open("operator")
    await registry.register(pin(), 0)
    earlier = chain.anvil.ask("evm_snapshot")
    await registry.revoke(*TOOL)
    chain.anvil.ask("evm_revert", earlier)
    for read in (registry.get(*TOOL), registry.records()):
        with pytest.raises(UnavailableError, match="behind"):
            await read
