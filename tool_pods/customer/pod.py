from tool_pods.bundled import PUBLISHER
from tool_pods.customer.info.use_cases import CustomerInfo
from tool_pods.sdk import Pod

pod = Pod("customer", publisher=PUBLISHER, groups=[CustomerInfo])
