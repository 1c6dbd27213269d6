"""Detecting text that identifies a person, so that it is neither stored nor logged."""

import regex

EMAIL_SQL_PATTERN = r"[^\s@]+@[^\s@]+\.[A-Za-z]{2,}"
_EMAIL_PATTERN = r"[^\s@]{1,64}@[^\s@]{1,255}\.\w{2,}"

# Phone numbers are matched by shape, not with the phonenumbers library. Its validation needs the caller's country and
# rejects mistyped numbers, which are still personal, and its lenient mode accepts sizes, part numbers and barcodes.
_PHONE_PATTERN = r"""
    \+\d[\d ().-]{7,20}\d                                                     # international
    | (?<![\w-]) (?: \(\d{3}\)[ ]? | \d{3}[ .-] ) \d{3}[ .-]\d{4} (?![\w-])   # North American
    | (?<![\w-]) \(?0[1-9](?:[ )./-]{0,2}\d){8,9} (?![\w-])                   # national, with a trunk prefix
"""
# "26 inch road bike" and "500 gb hard drive" are not addresses, so a street name contains no unit or product word.
_PRODUCT_WORDS = "in|inch|ft|mm|cm|gb|tb|mb|oz|lb|lbs|gal|pack|pc|piece|speed|volt|x|hard|flash|usb|thumb|disk|off|way"
_STREET_TYPES = (
    "street|st|road|rd|avenue|ave|boulevard|blvd|lane|ln|drive|dr|court|place|way|terrace|close|parkway|highway"
)
# A street type that starts one of these compounds is part of a product's name, as in "6 cork place mats".
_PRODUCT_COMPOUNDS = r"""
    place[ -](?:setting|mat|card|holder|marker) | road[ -](?:bike|cone|map|atlas|tyre|tire|trip|safety|running)
    | drive[ -](?:belt|shaft|bay|socket|ratchet|screw|enclosure) | street[ -](?:light|lamp|food|wear|hockey)
    | way[ -](?:switch|valve|splitter|adapter|socket|stretch) | court[ -](?:shoe|marker) | lane[ -](?:marker|divider)
    | close[ -](?:up|fit) | terrace[ -](?:heater|chair|tile) | dr[.]?[ ](?:pepper|marten|seuss)
"""
_STREET_NAME = rf"(?:(?!(?:{_PRODUCT_WORDS})\b)(?:\p{{L}}[\p{{L}}'.-]*|\d+(?:st|nd|rd|th))[ ]+){{1,3}}"
_STREET_TYPE = rf"(?!(?:{_PRODUCT_COMPOUNDS})(?:e?s)?\b) (?:{_STREET_TYPES})\b"
_ENGLISH_ADDRESS = rf"\d{{1,5}}[a-z]?,?[ ]+ {_STREET_NAME} {_STREET_TYPE}"
_ADDRESS_PATTERN = rf"""
    # English, at the start of the text or after a cue word
    (?:^|[,:]|\b(?:to|at|address|flat[ ]\w+|apt[ ]\w+)\b) [ ]* {_ENGLISH_ADDRESS}
    # English, before a comma or a ZIP code
    | \b {_ENGLISH_ADDRESS} (?: [.]?, | .{{0,40}}\b\d{{5}}\b )
    # French
    | \b\d{{1,4}}(?:[ ]?bis)?,?[ ]+(?:rue|avenue|boulevard|chemin|impasse|allée)[ ]+\p{{L}}
    # Spanish, Italian and Portuguese
    | \b(?:calle|avenida|viale|piazza|rua)[ ][\p{{L}} ]{{3,40}},?[ ]\d{{1,4}}\b
    # German, Dutch and Swedish
    | (?:stra(?:ss|ß)e|\p{{L}}{{3}}(?:str[.]|gasse|straat|gatan|allee))[ ]*\d{{1,4}}[a-z]?\b
    # Post office box
    | \bp[.]?[ ]?o[.]?[ ]box[ ]\d
    # British postcode, unless it ends in a unit or an ordinal suffix
    | \b[a-z]{{1,2}}\d[a-z\d]?[ ]\d[abd-hjlnp-uw-z]{{2}}(?<!\d(?:gb|tb|lb|ft|oz|pt|qt|ah|hp|ds|st|nd|rd|th))\b
"""
_PERSONAL_DATA_PATTERN = regex.compile(
    f"{_EMAIL_PATTERN}|{_PHONE_PATTERN}|{_ADDRESS_PATTERN}", regex.IGNORECASE | regex.VERBOSE
)
_DIGIT_RUN_PATTERN = regex.compile(r"(?<![\w-])[0-9]{10,13}(?![\w-])")
_BARCODE_LENGTHS = (12, 13)  # UPC-A and EAN-13


def has_personal_data(text: str) -> bool:
    """Return whether `text` contains an e-mail address, a phone number or a street address."""
    if _PERSONAL_DATA_PATTERN.search(text.replace("%40", "@")):
        return True
    # A long run of digits that is not a barcode may be an unformatted phone number.
    return not all(map(_is_barcode, _DIGIT_RUN_PATTERN.findall(text)))


def _is_barcode(digits: str) -> bool:
    """Return whether `digits` is a UPC or an EAN with a valid check digit."""
    checksum = sum(int(digit) * (3 if index % 2 else 1) for index, digit in enumerate(reversed(digits)))
    return len(digits) in _BARCODE_LENGTHS and checksum % 10 == 0
