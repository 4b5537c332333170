"""The detector's cost beside stock Presidio. Run: python bench/detection.py

Each is measured in a process of its own. The exit code is 1 if the detector is over its budget.
"""

import asyncio
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import psutil
from rich.console import Console
from rich.table import Table

Scan = Callable[[str], object]

LONGEST = 32_000
KOREAN = (
    "안녕하세요, 김서연 고객님 주민번호는 900315-2234567이고 연락처는 010-2345-6789입니다. 지난달 "
    "허리디스크로 입원해서 실손보험금을 청구했는데 아직 심사 중이라고 나와요. 주소도 서울 마포구 "
    "월드컵북로 3961 201호로 바꿔 주시고, 수익자는 아들 하준이로 변경할 수 있는지 알려 주세요. "
    "청구번호는 CLM2601011234567입니다. "
)
ENGLISH = (
    "Hello, my name is Sarah Miller and I moved to 42 Maple Street, Boston last month. Please "
    "update my policy, check whether claim CLM2601011234567 was paid, and call me back on "
    "+1 415-555-0132 before Friday. "
)
CODES = ("CLM2601011234567", "IN_REVIEW", "OK", "42", "125000", "A01")
FRAGMENTS = (
    "가",
    "김",
    "1",
    "a",
    "A",
    " ",
    "-",
    "김서연 ",
    "서울시 ",
    "010-",
    "a@",
    "Kim ",
    "공일",
)

CPU = "CPU for 200 Korean characters, ms"
MEMORY = "Memory after every scan, MB"
CODE = "CPU for a short code or number, worst, ms"
GROWTH = "Cost a character, 32,000 over 4,000, worst"
STALL = "Longest event loop stall, ms"
BUDGET = {CPU: 12, MEMORY: 600, CODE: 0.1, GROWTH: 2, STALL: 100}


def load_ours() -> Scan:
    from pii_gateway.detection.build import build_detector

    # Every scan is a first one: a text that is remembered as clean costs almost nothing.
    return build_detector(remembered=0).detect


def load_presidio() -> Scan:
    """Its pattern recognizers, the Korean ones included. With no spaCy model it finds no names."""
    import tldextract
    from presidio_analyzer import AnalyzerEngine, RecognizerRegistry
    from presidio_analyzer import predefined_recognizers as stock
    from presidio_analyzer.nlp_engine import NoOpNlpEngine

    # The email recognizer would otherwise download a suffix list.
    offline = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    tldextract.extract = offline  # type: ignore[assignment]
    names = ["CreditCardRecognizer", "EmailRecognizer", "IbanRecognizer", "PhoneRecognizer"]
    names += [name for name in stock.__all__ if name.startswith("Kr")]
    recognizers = [getattr(stock, name)(supported_language="ko") for name in names]
    engine = AnalyzerEngine(
        RecognizerRegistry(recognizers, supported_languages=["ko"]),
        NoOpNlpEngine(models=[{"lang_code": "ko", "model_name": "none"}]),
        supported_languages=["ko"],
    )
    return lambda text: engine.analyze(text, "ko")


def repeated(fragment: str, length: int) -> str:
    return (fragment * length)[:length]


def cpu_ms(scan: Scan, text: str, calls: int, rounds: int = 5) -> float:
    """The median round. A round is many calls, because Windows counts CPU time coarsely."""
    costs = []
    for _ in range(rounds):
        start = time.process_time()
        for _ in range(calls):
            scan(text)
        costs.append((time.process_time() - start) * 1000 / calls)
    return statistics.median(costs)


async def longest_stall_ms(scan: Scan, text: str) -> float:
    scanning = asyncio.ensure_future(asyncio.to_thread(scan, text))
    longest = 0.0
    while not scanning.done():
        start = time.perf_counter()
        await asyncio.sleep(0.001)
        longest = max(longest, time.perf_counter() - start - 0.001)
    await scanning
    return longest * 1000


def measure(load: Callable[[], Scan]) -> dict[str, float]:
    start = time.process_time()
    scan = load()
    scan(KOREAN)
    figures = {
        "CPU to import and load, s": time.process_time() - start,
        CPU: cpu_ms(scan, repeated(KOREAN, 200), 40),
        "CPU for 200 English characters, ms": cpu_ms(scan, repeated(ENGLISH, 200), 40),
        "CPU for a Korean status label, ms": cpu_ms(scan, "지급완료", 200),
        CODE: max(cpu_ms(scan, code, 1000) for code in CODES),
    }
    long, growth = {}, []
    for fragment in (KOREAN, ENGLISH, *FRAGMENTS):
        long[fragment] = cpu_ms(scan, repeated(fragment, LONGEST), 1, rounds=1)
        short = cpu_ms(scan, repeated(fragment, LONGEST // 8), 8, rounds=1)
        growth.append(long[fragment] / max(8 * short, 1))
    worst = max(long, key=long.__getitem__)
    return figures | {
        "CPU for 32,000 Korean characters, ms": long[KOREAN],
        "CPU for 32,000 characters, worst fragment, ms": long[worst],
        GROWTH: max(growth),
        STALL: max(
            asyncio.run(longest_stall_ms(scan, repeated(fragment, LONGEST)))
            for fragment in (KOREAN, worst)
        ),
        MEMORY: psutil.Process().memory_info().rss / 1e6,
    }


def main() -> int:
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        ours, stock = pool.map(measure, (load_ours, load_presidio))
    table = Table("Measure", "AX Hub", "Presidio", "Budget")
    for name, figure in ours.items():
        cells = (
            f"{value:.3g}" if value < 100 else f"{value:,.0f}" for value in (figure, stock[name])
        )
        table.add_row(name, *cells, str(BUDGET.get(name, "")))
    Console().print(table)
    return int(any(ours[name] > most for name, most in BUDGET.items()))


if __name__ == "__main__":
    sys.exit(main())
