"""A real OpenID provider on loopback: oidc-provider-mock, with what it lacks added."""

import base64
import hashlib
import threading
import time
from contextlib import contextmanager

import flask
import httpx
import jinja2
import oidc_provider_mock
from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey
from werkzeug.serving import make_server

from tests.support.lab_pod import RRN

AUDIENCE = "axhub-api"
PEOPLE = {
    "kim@example.com": {"groups": ["counselors", "unmapped"], "staff_no": "E1042"},
    "lee@example.com": {"realm": {"roles": ["audit"]}, "staff_no": "lee@example.com"},
    "guest@example.com": {"groups": ["admin"], "roles": ["admin"], "categoryKeys": ["claim"]},
    "insured@example.com": {
        "groups": ["insured", "counselors"],
        "rrn": f"{RRN[:6]}-{RRN[6:]}",
        "customer_no": "C1",
    },
}


class IdentityProvider:
    def __init__(self):
        self.app = oidc_provider_mock.app()
        # Its own base template loads a style sheet from another host.
        bare = jinja2.DictLoader({"_base.html": "{% block content %}{% endblock %}"})
        self.app.jinja_env.loader = jinja2.ChoiceLoader([bare, self.app.jinja_env.loader])
        self.app.before_request(self._require_pkce)
        self.app.after_request(self._publish_agent_key)
        self.url, self.key_fetches, self.is_down, self._challenges = None, 0, False, set()
        self.rotate()

    def rotate(self):
        self.key = RSAKey.generate_key(2048, auto_kid=True)

    def set_claims(self, subject, claims):
        httpx.put(f"{self.url}/users/{subject}", json=claims).raise_for_status()

    def access_token(self, key=None, alg="RS256", **changes):
        """As the client credentials grant would issue it. A claim of None is left out."""
        claims = {"iss": self.url, "aud": AUDIENCE, "sub": "s-1", "exp": int(time.time()) + 300}
        claims |= {"client_id": "claims-bot", "scope": "other claims"} | changes
        claims = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode({"alg": alg, "kid": self.key.kid}, claims, key or self.key, [alg])

    def config(self, hub_url="http://127.0.0.1", **people):
        rules = [
            {"when": {"groups": "counselors"}, "categoryKeys": ["claim", "hr"]},
            {"when": {"groups": "counselors"}, "mayReveal": ["PHONE"]},
            {"when": {"realm.roles": ["audit"]}, "roles": ["reviewer", "approver"]},
            {"when": {"groups": "insured"}, "kind": "customer", "categoryKeys": ["claim"]},
        ]
        agent = {"when": {"scope": "claims"}, "categoryKeys": ["claim"], "actsFor": ["oidc:*"]}
        return {
            "issuer": self.url,
            "people": {
                "clientId": "axhub",
                "hubUrl": hub_url,
                "staffNumberClaim": "staff_no",
                "customerClaims": {"rrn": "rrn", "number": "customer_no"},
                "rules": rules,
                **people,
            },
            "agents": {"audience": AUDIENCE, "nameClaim": "client_id", "rules": [agent]},
        }

    def _require_pkce(self):
        request = flask.request
        if self.is_down:
            return "", 503
        if request.path == "/oauth2/authorize":
            assert request.args["code_challenge_method"] == "S256"
            self._challenges.add(request.args["code_challenge"])
        if request.path == "/oauth2/token":
            digest = hashlib.sha256(request.form["code_verifier"].encode()).digest()
            if base64.urlsafe_b64encode(digest).decode().rstrip("=") not in self._challenges:
                return {"error": "invalid_grant"}, 400
        return None

    def _publish_agent_key(self, response):
        if flask.request.path != "/jwks" or self.is_down:
            return response
        self.key_fetches += 1
        return flask.jsonify(keys=response.json["keys"] + KeySet([self.key]).as_dict()["keys"])


@contextmanager
def identity_provider():
    provider = IdentityProvider()
    server = make_server("127.0.0.1", 0, provider.app, threaded=True)
    provider.url = f"http://127.0.0.1:{server.server_port}"
    thread = threading.Thread(target=server.serve_forever, args=[0.05])
    thread.start()
    try:
        for subject, claims in PEOPLE.items():
            provider.set_claims(subject, claims)
        yield provider
    finally:
        server.shutdown()
        thread.join()
        server.server_close()
