from tool_pods.common.sample.dto import CityWeather, Rate
from tool_pods.common.sample.tables import City, Currency, RateRow, WeatherRow


def to_rate(currency: Currency, row: RateRow) -> Rate:
    return Rate(currency=currency, currency_label=row.label, units=row.units, won=row.won)


def to_city_weather(city: City, row: WeatherRow) -> CityWeather:
    return CityWeather(city=city, city_label=row.label, sky=row.sky, celsius=row.celsius)
