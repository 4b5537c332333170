import httpx

from hub_core.principal import Principal
from hub_core.tokens import TokenGrammar
from hub_core.web.server import guarded_app
from ui.app import WebApp
from ui.demo import Demo
from ui.routes.chat import ChatFacts


def client(redis, demo):
    app = guarded_app("test")
    WebApp(redis, ChatFacts(None, TokenGrammar()), demo).install(app)
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://hub")


async def test_without_the_demo_nobody_can_sign_in(redis):
    async with client(redis, None) as http:
        page = await http.get("/")
        assert "axhub chat --url" in page.text
        assert "default-src 'none'" in page.headers["content-security-policy"]
        assert "unsafe" not in page.headers["content-security-policy"]
        for path in ("/ui/demo/sign-in", "/ui/demo/switch"):
            assert (await http.post(path, json={"secret": ""})).status_code == 404


async def test_a_session_ends_with_its_run_even_if_redis_lives_on(redis):
    runs = [Demo([Principal(id="counselor")], []) for _ in range(2)]
    async with client(redis, runs[0]) as first, client(redis, runs[1]) as second:
        await first.post("/ui/demo/sign-in", json={"secret": runs[0].secret})
        second.cookies = first.cookies
        assert (await first.get("/")).status_code == 200
        assert (await second.get("/")).headers["location"] == "/sign-in"
