from tool_pods.bundled import PUBLISHER
from tool_pods.sdk import Pod, groups_in

pod = Pod("customer", publisher=PUBLISHER, groups=groups_in("tool_pods.customer"))
