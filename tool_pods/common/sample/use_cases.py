from tool_pods.common.sample.converter import to_city_weather, to_rate
from tool_pods.common.sample.dto import RateQuery, Rates, Weather, WeatherQuery
from tool_pods.common.sample.tables import RATES, WEATHER
from tool_pods.sdk import Call, tool, tool_group


@tool_group(routing="DIRECT", category_key="common")
class Samples:
    @tool(
        "common.sample.exchange-rate.search",
        title="환율 조회 (예시)",
        description="Gives made-up sample exchange rates in won, for one currency or all.",
        examples=["환율 알려줘", "달러 환율 얼마야?", "What is the USD exchange rate?"],
        permissions=["sample:read"],
        customer_records=False,
        read_only=True,
        idempotent=True,
    )
    async def search_rates(self, query: RateQuery, _call: Call) -> Rates:
        wanted = [query.currency] if query.currency else sorted(RATES)
        return Rates(rates=[to_rate(currency, RATES[currency]) for currency in wanted])

    @tool(
        "common.sample.weather.search",
        title="날씨 조회 (예시)",
        description="Gives made-up sample weather, for one Korean city or all.",
        examples=["날씨 알려줘", "서울 날씨 어때?", "What is the weather in Busan?"],
        permissions=["sample:read"],
        customer_records=False,
        read_only=True,
        idempotent=True,
    )
    async def search_weather(self, query: WeatherQuery, _call: Call) -> Weather:
        wanted = [query.city] if query.city else sorted(WEATHER)
        return Weather(cities=[to_city_weather(city, WEATHER[city]) for city in wanted])
