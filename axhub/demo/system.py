"""`axhub up`: the hub, the pods, the MCI mock and the stores, all on loopback."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout
from rich.console import Console
from rich.table import Table

from axhub.config_file import ConfigFile
from axhub.data_folder import DEMO_FILE, read_json, sqlite_url, unusable, write_json
from axhub.demo.children import Children, local_pods, local_redis, mock_backend, real_backend
from axhub.demo.principals import CATEGORIES, api_keys, demo_principals
from axhub.hub_keys import stored_keys
from axhub.server_files import ServerFiles
from axhub.settings import Settings
from gateway.registry.server_spec import Target
from hub_core.errors import StartupError
from hub_core.principal import CustomerIdentity
from hub_core.web.server import listen
from pii_gateway.vault.keys import CustomerReferences
from tool_pods.bundled import BUNDLED
from tool_pods.mci_mock.data import load_customers
from ui.pages import Demo, Starter

_STAFF_STARTERS = (
    Starter("hr", {"ko": "내 연차 며칠 남았어?", "en": "Show my leave balance"}),
    Starter("hr", {"ko": "인사팀 직원 찾아줘", "en": "Search the staff directory for HR"}),
)
_OWN_CLAIMS = {"ko": "내 보험금 청구 내역 보여줘", "en": "Show my insurance claims"}
_OWN_CONTRACTS = {"ko": "내 계약 보여줘", "en": "Show my contracts"}


def starters(*, built_in_customers: bool) -> list[Starter]:
    """An operator's customers may be real, so with those the user is asked for the number."""
    if not built_in_customers:
        return [
            Starter(
                "claim",
                {"ko": "보험금 청구 내역 보여줘", "en": "Show the insurance claims"},
                own_text=_OWN_CLAIMS,
            ),
            Starter(
                "customer",
                {"ko": "고객 정보 조회해줘", "en": "Look up a customer's profile"},
                own_text=_OWN_CONTRACTS,
            ),
            *_STAFF_STARTERS,
        ]
    customers = load_customers(None)
    first, second = (f"{one.rrn[:6]}-{one.rrn[6:]}" for one in customers[:2])
    phone = customers[0].phone
    return [
        Starter(
            "claim",
            {
                "ko": f"{first} 보험금 청구 내역 보여줘",
                "en": f"Show the insurance claims for {first}",
            },
            made_up=True,
            own_text=_OWN_CLAIMS,
        ),
        Starter(
            "customer",
            {
                "ko": f"{first} 연락처와 보험나이 알려줘",
                "en": f"What are the phone number and insurance age of {first}?",
            },
            made_up=True,
            own_text=_OWN_CONTRACTS,
        ),
        Starter(
            "claim",
            {
                "ko": f"{second} 청구 심사 진행 상태 알려줘",
                "en": f"What is the status of the claims for {second}?",
            },
            staff_only=True,
            made_up=True,
        ),
        Starter(
            "claim",
            {
                "ko": "이 진단서의 병은 보장되나요?",
                "en": "Is the diagnosis in this certificate covered?",
            },
            staff_only=True,
            made_up=True,
            sample="certificate.pdf",
        ),
        Starter(
            "sales",
            {
                "ko": "1990년 3월 15일생 여성 암보험 보험료 견적 내줘",
                "en": "Give me a premium quote for cancer insurance: female, born 1990-03-15",
            },
            made_up=True,
        ),
        Starter(
            "notification",
            {
                "ko": f'{phone}로 "서류가 접수되었습니다" 문자 보내줘',
                "en": f'Send a text message to {phone}: "We have received your documents"',
            },
            made_up=True,
        ),
        *_STAFF_STARTERS,
    ]


if TYPE_CHECKING:
    from axhub.wiring.hub import Hub

HOST = "127.0.0.1"
_REGISTER_SECONDS = 60
_DRILL_TOOL = "payment.claim.case.search"
_LOCK_FILE = "hub.lock"
# The address is not in the lock file, because Windows lets nobody else read a locked file.
_ADDRESS_FILE = "hub-address.json"


def run_system(
    settings: Settings,
    port: int,
    data_dir: Path,
    mci_data: Path | None,
    added_pods: Sequence[str],
    *,
    mocks_added: bool = True,
) -> None:
    pods = local_pods(added_pods)
    names = [pod.name for pod in pods]
    backends = (
        {} if mocks_added else {name: real_backend() for name in names if name not in BUNDLED}
    )
    customer = load_customers(mci_data)[0]
    file = ConfigFile.read(settings.config)
    with held_folder(data_dir), listen(HOST, port) as listener, closing(Children()) as children:
        url = f"http://{HOST}:{listener.getsockname()[1]}"
        write_json(data_dir / _ADDRESS_FILE, {"url": url})
        keys, demo_keys = stored_keys(data_dir), api_keys(data_dir)
        children.start("MCI mock", ["mock", str(mci_data or "")], {})
        redis, vault_label = local_redis(settings, children)
        mci_url = children.first_line("MCI mock")
        shared = {"AXHUB_GATEWAY_URL": url, "AXHUB_LOG_LEVEL": settings.log_level}
        accounts = []
        for pod in pods:
            if pod.folder and mocks_added:
                backends[pod.name] = mock_backend(pod, children, mci_data)
            own = backends[pod.name].settings if pod.name in backends else None
            buses = own or {"AXHUB_MCI_URL": mci_url, "AXHUB_EAI_URL": mci_url}
            accounts.append(pod.start(children, keys, {**shared, **buses}))
        mock_urls = {name: one.mock_url for name, one in backends.items() if one.mock_url}
        addresses = {
            "url": url,
            "mciUrl": mci_url,
            **({"mockUrls": mock_urls} if mock_urls else {}),
        }
        write_json(data_dir / DEMO_FILE, {**addresses, "keys": demo_keys})
        reference = CustomerReferences(keys.reference_key).of(customer.rrn)
        identity = CustomerIdentity(number=customer.number, reference=reference)
        principals = demo_principals(
            demo_keys,
            identity,
            [*(k for pod in pods for k in pod.category_keys), *_outside_categories(settings)],
        )
        file = file.with_demo(principals, accounts)
        web = Demo(principals, starters(built_in_customers=mci_data is None))
        database_url = sqlite_url(data_dir)
        if settings.database_url:
            database_url = settings.database_url.get_secret_value()

        async def announce(hub: "Hub") -> None:
            await _wait_for_pods(hub, children, names)
            rows = {
                "Sign in": web.link(url),
                "Hub": url,
                "Model": ", which ".join(filter(None, (hub.model_label, settings.model_reads))),
                "Vault": vault_label,
                "Pods": ", ".join(names),
                "Pod consoles": f"{url}/console",
                "MCI mock": f"{mci_url} (made-up customers)",
                **{f"Pod {name}": backend.label for name, backend in backends.items()},
                "API keys": str(data_dir / DEMO_FILE),
            }
            _print_banner(rows)

        # Imported last, so that the children start up while the hub's libraries load.
        from axhub.demo.drills import DrillCall
        from axhub.demo.routes import local_run
        from axhub.wiring.process import run_hub

        local = local_run(names, web, DrillCall(_DRILL_TOOL, {"rrn": customer.rrn}))
        run_hub(listener, settings, keys, file, redis, database_url, data_dir, announce, local)


@contextmanager
def held_folder(folder: Path) -> Iterator[None]:
    """The lock is the operating system's, so it ends with this process, however that ends."""
    with ExitStack() as held:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            held.enter_context(FileLock(folder / _LOCK_FILE, timeout=0, mode=0o600))
            (folder / _ADDRESS_FILE).unlink(missing_ok=True)
        except Timeout:
            url = read_json(folder / _ADDRESS_FILE).get("url")
            holder = f"the hub at {url}" if url else "a hub that is still starting"
            raise StartupError(
                f"The data folder {folder} is in use by {holder}. "
                "Stop that hub, or give another --data-dir."
            ) from None
        except OSError as error:
            raise unusable(folder, error) from None
        yield


def _outside_categories(settings: Settings) -> set[str]:
    """The outside servers' categories that no demo principal has. The counselors get them."""
    servers = ServerFiles(settings.mcp_servers_dir).read() if settings.mcp_servers_dir else []
    return {one.spec.category for one in servers if isinstance(one, Target)} - CATEGORIES


async def _wait_for_pods(hub: "Hub", children: Children, names: Sequence[str]) -> None:
    deadline = time.monotonic() + _REGISTER_SECONDS
    while missing := set(names) - (await hub.registry.catalogue()).live_pods:
        children.require_running()
        if time.monotonic() > deadline:
            raise StartupError(f"These pods did not register: {', '.join(sorted(missing))}.")
        await asyncio.sleep(0.05)


def _print_banner(rows: dict[str, str]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim")
    for label, value in rows.items():
        table.add_row(f"  {label}", value)
    # Wide, so that a link is never folded.
    console = Console(markup=False, highlight=False, width=400)
    console.print("\nAX Hub is ready. Ctrl+C stops it.\n", style="bold")
    console.print(table, "")
