"""Made-up figures."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Currency = Literal["USD", "EUR", "JPY", "CNY"]
CurrencyLabel = Literal["달러", "유로", "엔화", "위안"]
City = Literal["SEOUL", "BUSAN", "DAEJEON", "JEJU"]
CityLabel = Literal["서울", "부산", "대전", "제주"]


class RateRow(NamedTuple):
    label: CurrencyLabel
    units: int
    won: int


class WeatherRow(NamedTuple):
    label: CityLabel
    sky: str
    celsius: int


RATES: Mapping[Currency, RateRow] = {
    "CNY": RateRow("위안", 1, 190),
    "EUR": RateRow("유로", 1, 1500),
    "JPY": RateRow("엔화", 100, 900),
    "USD": RateRow("달러", 1, 1400),
}
WEATHER: Mapping[City, WeatherRow] = {
    "BUSAN": WeatherRow("부산", "흐림", 18),
    "DAEJEON": WeatherRow("대전", "맑음", 16),
    "JEJU": WeatherRow("제주", "비", 20),
    "SEOUL": WeatherRow("서울", "맑음", 15),
}
