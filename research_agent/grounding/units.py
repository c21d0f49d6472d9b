"""The unit that stands beside a figure, so that 47 feet does not pass for 47 metres."""

import re

CURRENCIES = ("$", "€", "£")
_AFTER = {
    "%": r"%|per ?cent",
    "km": r"km|kilomet(?:er|re)s?|公里|千米",
    "cm": r"cm|centimet(?:er|re)s?|厘米",
    "mm": r"mm|millimet(?:er|re)s?|毫米",
    "m": r"m|met(?:er|re)s?|米|公尺|メートル",
    "mi": r"mi|miles?|英里",
    "ft": r"ft|feet|foot|英尺",
    "kg": r"kg|kilo(?:gram(?:me)?)?s?|公斤|千克",
    "g": r"g|gram(?:me)?s?|克",
    "mg": r"mg|milligram(?:me)?s?|毫克",
    "lb": r"lbs?",
    "yd": r"yd|yards?",
    "acre": r"acres?|英亩",
    "ha": r"ha|hectares?|公顷",
    "l": r"lit(?:er|re)s?",
    "gal": r"gallons?",
    "kW": r"kWh?|kilowatts?|千瓦",
    "MW": r"MWh?|megawatts?|兆瓦",
    "GW": r"GWh?|gigawatts?|吉瓦",
    "t": r"tons?|tonnes?|吨|噸",
    "°C": r"° ?C|degrees? (?:celsius|centigrade)|摄氏度",
    "°F": r"° ?F|degrees? fahrenheit|华氏度",
    "$": r"(?:US )?dollars?|USD|美元",
    "€": r"€|euros?|EUR|欧元",
    "kB": r"kB|kilobytes?",
    "MB": r"MB|megabytes?",
    "GB": r"GB|gigabytes?",
    "TB": r"TB|terabytes?",
    "second": r"seconds?|秒",
    "minute": r"minutes?|分钟|分鐘",
    "hour": r"hours?|小时|小時",
    "day": r"days?|天",
    "week": r"weeks?",
    "month": r"months?|个月|個月",
    "year": r"years?",
}
_UNITS = list(_AFTER)
_UNIT = re.compile(r"[ -]?(?:" + "|".join(f"({names})" for names in _AFTER.values()) + ")(?![a-z])", re.IGNORECASE)
TEMPERATURES = ("°C", "°F")


def unit_beside(before: str, after: str) -> str | None:
    if sign := re.search("([$€£]) ?$", before):
        return sign[1]
    if before.endswith("百分之"):
        return "%"
    found = _UNIT.match(after)
    return _UNITS[found.lastindex - 1] if found and found.lastindex else None
