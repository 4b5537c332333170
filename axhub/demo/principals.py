"""The demo principals and their API keys."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from axhub.data_folder import DEMO_FILE, damaged, read_json
from gateway.config import PrincipalConfig, hash_key, new_key
from hub_core.principal import CustomerIdentity, PrincipalKind, Role

_COUNSELOR = {
    "categoryKeys": ["customer", "claim", "payment", "notification", "sales", "common"],
    "mayReveal": ["PERSON", "PHONE"],
}
CATEGORIES = frozenset({*_COUNSELOR["categoryKeys"], "hr"})
PRINCIPALS: Mapping[str, Mapping[str, object]] = {
    "counselor": _COUNSELOR,
    "counselor2": _COUNSELOR,
    "employee": {"categoryKeys": ["hr", "common"]},
    "customer": {"kind": PrincipalKind.CUSTOMER, "categoryKeys": ["customer", "claim"]},
    "claims-agent": {"kind": PrincipalKind.AGENT, "categoryKeys": ["claim", "customer"]},
    "notification-agent": {"kind": PrincipalKind.AGENT, "categoryKeys": ["notification"]},
    "approver": {
        "roles": [Role.APPROVER],
        "mayReveal": ["ACCOUNT", "PERSON", "HEALTH", "HOSPITAL"],
    },
    "reviewer": {"roles": [Role.REVIEWER]},
    "admin": {"roles": [Role.ADMIN]},
}


def demo_principals(
    keys: Mapping[str, str], customer: CustomerIdentity, added_categories: Iterable[str] = ()
) -> list[PrincipalConfig]:
    counselor = _COUNSELOR | {"categoryKeys": [*_COUNSELOR["categoryKeys"], *added_categories]}
    return [
        PrincipalConfig.model_validate(
            {
                **(counselor if rights is _COUNSELOR else rights),
                "id": name,
                "keyHashes": [hash_key(keys[name])],
                "customer": customer if name == "customer" else None,
            }
        )
        for name, rights in PRINCIPALS.items()
    ]


def api_keys(data_dir: Path) -> dict[str, str]:
    """The same keys on every run, so that scripts and saved requests keep working."""
    path = data_dir / DEMO_FILE
    kept = read_json(path).get("keys", {})
    if not isinstance(kept, dict) or not all(isinstance(key, str) for key in kept.values()):
        raise damaged(path)
    return {name: kept.get(name) or new_key() for name in PRINCIPALS}
