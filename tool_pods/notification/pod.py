from tool_pods.bundled import PUBLISHER
from tool_pods.sdk import Pod, groups_in

pod = Pod("notification", publisher=PUBLISHER, groups=groups_in("tool_pods.notification"))
