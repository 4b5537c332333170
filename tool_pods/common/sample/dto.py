from typing import Literal

from pydantic import Field

from tool_pods.common.sample.tables import RATES, WEATHER, City, CityLabel, Currency, CurrencyLabel
from tool_pods.fields import legend
from tool_pods.sdk import Dto


class Sample(Dto):
    source: Literal["SAMPLE"] = Field(
        default="SAMPLE",
        title="출처 코드",
        description="The figures are made up. Tell the user so.",
    )
    source_label: Literal["예시 데이터 (sample data, not real)"] = Field(
        default="예시 데이터 (sample data, not real)", title="출처"
    )


class RateQuery(Dto):
    currency: Currency | None = Field(
        default=None,
        title="통화",
        description=legend((code, row.label) for code, row in RATES.items()),
    )


class Rate(Dto):
    currency: Currency = Field(title="통화 코드")
    currency_label: CurrencyLabel = Field(title="통화", description="The currency, in Korean.")
    units: int = Field(title="단위")
    won: int = Field(title="환율(원)", description="The price of that many units.")


class Rates(Sample):
    rates: list[Rate] = Field(title="환율", description="By currency code.")


class WeatherQuery(Dto):
    city: City | None = Field(
        default=None,
        title="도시",
        description=legend((code, row.label) for code, row in WEATHER.items()),
    )


class CityWeather(Dto):
    city: City = Field(title="도시 코드")
    city_label: CityLabel = Field(title="도시", description="The city, in Korean.")
    sky: str = Field(title="하늘")
    celsius: int = Field(title="기온(℃)")


class Weather(Sample):
    cities: list[CityWeather] = Field(title="날씨", description="By city code.")
