"""SQL that parses timestamps in their common spellings. A time without a zone is taken as UTC.

dateutil supplies the weekday names and `vocabulary.toml` the month names. dateutil's parser is not used. It reads
"GMT+1" as UTC-1, drops zone names such as BST, fills the missing parts of "March" or "10:30" from today's date, swaps
day and month from cell to cell, and rejects "2026年3月14日" and spreadsheet serial numbers. It also takes one Python
call for each distinct value, and nearly every timestamp of an event log is distinct.
"""

from typing import Literal

from dateutil.parser import parserinfo

from pkgraph.loaders.vocabulary import load_words

DateOrder = Literal["dmy", "mdy"]

NUMERIC_DATE = r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d{2})\b"  # 01/02/2024: day first or month first

_ISO_PATTERN = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d"
_OFFSET_PATTERN = r"(:[\d.]+(?: ?[APap][Mm])?) ?(?:UTC|GMT)? ?([+-])(\d\d?):?(\d\d)?$"
# DuckDB lacks the summer-time names, gives CST a summer time, and takes BST for Bangladesh's zone.
_UTC_OFFSET_HOURS = {
    **{"UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}
_ZONE_PATTERN = f" ?({'|'.join(_UTC_OFFSET_HOURS)})$"
_WEEKDAY_PATTERN = f"^({'|'.join(names[0] for names in parserinfo.WEEKDAYS)})[a-z]* "
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_MONTH_NAME_FORMATS = [f"{day} {year}" for year in ("%y", "%Y") for day in ("%d %b", "%b %d")]
_SPREADSHEET_EPOCH_DAY = 25569  # 1970-01-01 as a spreadsheet's serial number
_MICROSECONDS_PER_MINUTE = 60_000_000
_VALID_RANGE_SQL = "BETWEEN 3.1e13 AND 7.3e15"  # microseconds, from 1971 to 2200


def build_microseconds_sql(column: str, order: DateOrder) -> str:
    """Return SQL that converts a text column to microseconds since 1970.

    Args:
        column: The name of the column.
        order: The order of day and month in numeric dates.

    Returns:
        An expression that is NULL where the text is not a date from 1971 to 2200.
    """
    day_month = "%d %m" if order == "dmy" else "%m %d"
    number = f"try_cast(replace({column}, ',', '.') AS DOUBLE)"
    local_time = f"epoch_us(try_cast(left({column}, 19) AS TIMESTAMP))"
    offset_hours = f"substr({column}, 21, 3)::BIGINT"
    offset_minutes = f"(substr({column}, 21, 1) || right({column}, 2))::BIGINT"
    # Programs write the first two forms, which are parsed without DuckDB's slow calendar library.
    # By its magnitude, a bare number is a spreadsheet's day, or seconds, milli-, micro- or nanoseconds.
    value = rf"""CASE
        WHEN regexp_full_match({column}, '{_ISO_PATTERN}(\.\d+)?(Z| UTC)?')
            THEN epoch_us(try_cast({column} AS TIMESTAMP))
        WHEN regexp_full_match({column}, '{_ISO_PATTERN} [+-]\d{{4}}')
            THEN {local_time} - ({offset_hours} * 60 + {offset_minutes}) * {_MICROSECONDS_PER_MINUTE}
        WHEN regexp_matches({column}, '^\d{{4}}[./年-]\d+[./月-]') THEN CASE
            WHEN regexp_matches({column}, '{_ZONE_PATTERN}') OR try(CAST({column} AS TIMESTAMPTZ)) IS NULL
                THEN {_build_strptime_sql(column, ["%Y %m %d"])}
            ELSE epoch_us(try(CAST({column} AS TIMESTAMPTZ))) END
        WHEN regexp_matches({column}, '{NUMERIC_DATE}')
            THEN {_build_strptime_sql(column, [f"{day_month} %y", f"{day_month} %Y"])}
        WHEN regexp_full_match({column}, '(19|20)\d{{6}}(T?\d{{6}}Z?|\d{{4}})?')
            THEN epoch_us(try_strptime(translate({column}, 'TZ', ''), ['%Y%m%d', '%Y%m%d%H%M', '%Y%m%d%H%M%S']))
        WHEN {number} < 1e6 THEN try_cast(round(({number} - {_SPREADSHEET_EPOCH_DAY}) * 86400) * 1e6 AS BIGINT)
        WHEN {number} < 1e11 THEN try_cast({number} * 1e6 AS BIGINT)
        WHEN {number} < 1e14 THEN try_cast({number} * 1e3 AS BIGINT)
        WHEN {number} < 1e17 THEN try_cast({number} AS BIGINT)
        WHEN {number} IS NOT NULL THEN try_cast({column} AS BIGINT) // 1000
        ELSE {_build_strptime_sql(column, _MONTH_NAME_FORMATS, _build_translation_sql(column))} END"""
    return f"list_filter([{value}], lambda micros: micros {_VALID_RANGE_SQL})[1]"


def _build_translation_sql(column: str) -> str:
    """Return SQL that rewrites a date with a month name: "martes, 3 de marzo de 2026" becomes "3 mar 2026"."""
    filler_words = "|".join(load_words("date_filler"))
    text = rf"regexp_replace(strip_accents({column}), '(?i)(\pZ+({filler_words}))*\pZ+', ' ', 'g')"
    text = rf"regexp_replace({text}, '^\pL[\pL-]*[.,]* (\d+(?:\.|er)? \pL{{3}})', '\1')"  # removes a weekday
    text = rf"regexp_replace({text}, '(\d)h(\d\d)', '\1:\2')"
    months_by_name = load_words("month")
    for month in dict.fromkeys(months_by_name.values()):
        names = "|".join(name for name, meaning in months_by_name.items() if meaning == month)
        text = rf"regexp_replace({text}, '(?i)\b({names})\b', '{month}')"
    return text


def _build_strptime_sql(column: str, date_formats: list[str], text_sql: str | None = None) -> str:
    """Return SQL that parses `text_sql`, by default `column`, as one of `date_formats`, with any time and zone."""
    # "Mon, 2-Jan-24, 10:00 +0100" becomes "2 Jan 24 10:00".
    text = rf"regexp_replace({text_sql or column}, '{_OFFSET_PATTERN}', '\1')"
    text = rf"regexp_replace({text}, '[\s\x{{a0}}\x{{202f}},]+', ' ', 'g')"
    text = rf"regexp_replace({text}, '(?i){_WEEKDAY_PATTERN}|{_ZONE_PATTERN}|Z$| at\b| uhr$|日', '', 'g')"
    text = rf"regexp_replace({text}, '(\d)(?:st|nd|rd|th|er)\b', '\1')"
    text = rf"regexp_replace({text}, '(?i)(\d) ?([ap])\.? ?m\.?$', '\1 \2m')"
    text = rf"trim(regexp_replace({text}, '^(\w+)[./ 年-]+(\w+)[./ 月-]+(\d+)T? ?', '\1 \2 \3 '))"
    # The offset is applied separately, because DuckDB's %z carries over to later rows that have none.
    sign, *digit_groups = (f"regexp_extract({column}, '{_OFFSET_PATTERN}', {group})" for group in (2, 3, 4))
    hours, minutes = (f"coalesce(try_cast({sign} || {digits} AS BIGINT), 0)" for digits in digit_groups)
    hours += f" + coalesce(MAP {_UTC_OFFSET_HOURS}[regexp_extract(upper({column}), '{_ZONE_PATTERN}', 1)], 0)"
    formats = [date_format + time_format for date_format in date_formats for time_format in _TIME_FORMATS]
    return f"epoch_us(try_strptime({text}, {formats})) - (({hours}) * 60 + {minutes}) * {_MICROSECONDS_PER_MINUTE}"
