from tool_pods.bundled import PUBLISHER
from tool_pods.notification.message.use_cases import Messages
from tool_pods.sdk import Pod

pod = Pod("notification", publisher=PUBLISHER, groups=[Messages])
