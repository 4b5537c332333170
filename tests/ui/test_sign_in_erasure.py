from tests.gateway.test_oidc import KIM, call, provider, sign_in, start  # noqa: F401
from tests.support.lab_pod import FIND, PHONE, RRN, SMS


async def test_signing_out_erases_the_values_of_a_browsers_direct_calls(start, redis):  # noqa: F811
    async def held():
        return {key for key in await redis.keys("axhub:vault:*") if not key.endswith(b":ended")}

    hub = await start()
    await hub.call(FIND, {"rrn": RRN})
    of_others, kim = await held(), await sign_in(hub, KIM)
    assert await redis.keys("axhub:scopes:*") == []
    assert (await call(hub, kim, FIND, rrn=RRN))["result"]
    approval = (await call(hub, kim, SMS, to=PHONE))["approvalId"]
    assert await held() > of_others
    (await hub.http.post("/api/pii/tokenize", json={"text": RRN}, headers=kim)).raise_for_status()
    lives = [await redis.pttl(key) for key in await redis.keys("axhub:scopes:*")]

    (await hub.http.post("/ui/sign-out", headers=kim)).raise_for_status()
    assert await held() == of_others
    assert min(lives) > 0
    assert await redis.keys("axhub:scopes:*") == []
    view = await hub.http.get(f"/api/approvals/{approval}", headers=await sign_in(hub, KIM))
    assert view.json()["status"] == "expired"
