from tool_pods.bundled import PUBLISHER
from tool_pods.payment.claim.use_cases import Claims
from tool_pods.payment.payout.use_cases import Payouts
from tool_pods.sdk import Pod

pod = Pod("payment", publisher=PUBLISHER, groups=[Claims, Payouts])
