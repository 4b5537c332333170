"""The pods that ship with the hub. Importing this loads none of them."""

from collections.abc import Mapping

PUBLISHER = "axhub"

BUNDLED: Mapping[str, str] = {
    "customer": "tool_pods.customer.pod:pod",
    "notification": "tool_pods.notification.pod:pod",
    "payment": "tool_pods.payment.pod:pod",
}
