"""What a run measured, and on what."""

import os
import platform
import statistics
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import psutil
from pydantic import Field

from bench.compare.rounds import Figures
from hub_core.wire import WireModel


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


class Result(WireModel):
    date: str
    machine: str
    database: str
    rounds: int
    load_averages: list[float]
    """Over one minute: before the run, and after each row."""
    versions: dict[str, str] = Field(default_factory=dict)
    not_measured: dict[str, str] = Field(default_factory=dict)
    failed: dict[str, str] = Field(default_factory=dict)
    """Why a row has no figures."""
    figures: dict[str, Figures] = Field(default_factory=dict)

    @classmethod
    def begin(cls, database: str, rounds: int) -> Self:
        machine = (
            f"{os.cpu_count()} cores of {_processor()}, "
            f"{psutil.virtual_memory().total / 2**30:.0f} GiB, "
            f"{platform.system()}, Python {platform.python_version()}"
        )
        return cls(
            date=datetime.now(UTC).date().isoformat(),
            machine=machine,
            database=database,
            rounds=rounds,
            load_averages=[os.getloadavg()[0]],
        )

    def add(self, row: str, figures: Figures) -> None:
        self.figures[row] = {
            lane: {
                metric: [round(value, 5) for value in values] for metric, values in series.items()
            }
            for lane, series in figures.items()
        }
        self.load_averages.append(os.getloadavg()[0])

    def save(self, file: Path) -> None:
        file.write_text(self.model_dump_json() + "\n", "utf-8")

    def median(self, row: str, lane: str, metric: str = "cpuMs") -> float | None:
        values = self.figures.get(row, {}).get(lane, {}).get(metric)
        return statistics.median(values) if values else None
