"""The pods of a local run: the bundled ones, and those that a developer adds with `--pod`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from axhub.hub_keys import HubKeys
from axhub.local.children import Children
from gateway.config import PodConfig, hash_key, new_key
from hub_core.errors import StartupError
from tool_pods.bundled import BUNDLED, PUBLISHER


@dataclass(frozen=True)
class LocalPod:
    target: str
    name: str
    publisher: str = PUBLISHER
    category_keys: frozenset[str] = frozenset()
    """Those that the demo counselors need beyond their own."""

    def start(self, children: Children, keys: HubKeys, settings: Mapping[str, str]) -> PodConfig:
        key = new_key()
        config = PodConfig(
            name=self.name,
            publisher=self.publisher,
            key_hash=hash_key(key),
            urls=("http://127.0.0.1:*",),
        )
        credentials = {
            "AXHUB_POD_KEY": key,
            "AXHUB_GATEWAY_KEY": config.gateway_key(keys.gateway_secret),
        }
        children.start(f"{self.name} pod", ["pod", self.target], {**settings, **credentials})
        return config


def local_pods(targets: Sequence[str]) -> list[LocalPod]:
    pods = {name: LocalPod(name, name) for name in BUNDLED}
    for target in targets:
        from tool_pods.sdk import load_pod

        pod = load_pod(target)
        if pod.name in pods:
            raise StartupError(f"There is already a pod named {pod.name}.")
        tools = pod.manifest().tools
        categories = frozenset(tool.category_key for tool in tools)
        pods[pod.name] = LocalPod(target, pod.name, tools[0].publisher, categories)
    return list(pods.values())
