"""Classify service lines: order lines that are not merchandise.

The entire title must name the service, apart from an amount and a variant name. So "Postage scale", "Pet carrier
bag", "Gift card holder" and "Greeting card" are products.
"""

import regex

from pkgraph.data.services import SERVICE_KINDS
from pkgraph.ingest.key_resolver import normalize_name

MAX_TITLE_LENGTH = 200  # later characters are ignored
MAX_VARIANT_WORDS = 2

_SPEED = "standard|express|expedited|priority|economy|free|extra|additional|international|tracked|dotcom|next day|uk|eu"
_SHIPPING = "postage|shipping|delivery|freight|handling|p p"
_CHARGE = "(?:fee|charge|cost|surcharge|upgrade|levy)s?"
_BAG_TYPE = "small|medium|large|paper|plastic|reusable|single use|store|checkout"
_TITLE_REGEXES = {
    "postage": rf"""(?:(?:{_SPEED}) )*(?:{_SHIPPING})(?: (?:and )?(?:packing|packaging|handling))?(?: {_CHARGE})?
|(?:carriage|packing) {_CHARGE}|(?:(?:{_SPEED}) )+carriage
|versand(?:kosten)?|frais de (?:port|livraison)|gastos de envío|verzendkosten""",
    "insurance": r"""(?:\w+ ){0,2}(?:shipping|package|parcel|order|delivery|purchase|transit) (?:protection|insurance)
(?: plan| by \w+)?|insurance|(?:years? )?(?:extended warranty|protection plan)|(?:versand|transport)versicherung""",
    "carrier bag": rf"""(?:(?:{_BAG_TYPE}) )*(?:carrier bags?(?: {_CHARGE})?|(?:shopping )?bags? {_CHARGE}
|checkout bag|bag for life)(?: (?:{_BAG_TYPE}))?|tragetasche""",
    "gift card": r"""(?:(?!greeting|blank)\w+ ){0,4}e?gift ?(?:card|voucher|certificate)s?|(?:geschenk)?gutschein
|geschenkkarte|carte cadeau|tarjeta (?:de )?regalo|cadeaubon""",
    "fee": rf"""tip|donation|bottle deposit|pfand
|(?:service|payment|processing|small order|cash on delivery|cod|bank) {_CHARGE}""",
    "adjustment": r"""(?:manual|price|stock) adjustment|adjust bad debt""",
    "free gift": r"free gift|gift with purchase|gratis ?geschenk|cadeau offert|regalo gratis",
    "placeholder": r"""none|null|n a|undefined|unknown(?: item| product)?|unspecified|not set
|no (?:item|product|name|sale)|placeholder|untitled|(?:misc|miscellaneous|deleted) (?:item|product)s?""",
}
# Bookkeeping entries of order files. In a catalog, a title such as "Carriage" or "Manual" may be merchandise.
_ENTRY_REGEXES = {
    "postage": "carriage|porto",
    "fee": r"(?:\w+ ){0,2}(?:fees?|commission|surcharge|gebühr(?:en)?)",
    "adjustment": r"""manual|custom amount|samples|discount|coupon|rounding|refund|bad debt|(?:sales )?tax|vat
|adjustment(?: by .*)?|(?:this is a )?test product|rabatt|remise|descuento|sconto|korting|desconto""",
    "placeholder": r"""na|nan|nil|blank|empty|void|item|other|misc|miscellaneous|various|dummy|test|tbd
|(?:open|custom) (?:item|price|food)
|keine?|unbekannt|sonstiges|diverses?|aucun|inconnu|divers|autre|ninguno|desconocido|varios|otros|nessuno|varie|geen""",
}
_SERVICE_PATTERNS = {kind: regex.compile(_TITLE_REGEXES[kind].replace("\n", "")) for kind in SERVICE_KINDS}
_ENTRY_PATTERNS = {kind: regex.compile(pattern.replace("\n", "")) for kind, pattern in _ENTRY_REGEXES.items()}
_NON_WORD_PATTERN = regex.compile(r"\b\d[\d.,]*(?: ?(?:p|c|ct|usd|eur|gbp)\b)?|[^\p{L}\p{M}]")
_VARIANT_SEPARATOR_PATTERN = regex.compile(r" [-\u2013|] | \(")


def classify_service(title: str, is_from_lines: bool = False) -> str | None:
    """Return the kind in SERVICE_KINDS that `title` names, or None if it names merchandise.

    A short variant name may follow a dash or a bracket, as in "Shipping Protection - Tier 2".

    Args:
        title: The title of a product or a line.
        is_from_lines: Whether the title is from order lines and not from a catalog, so it may be a bookkeeping entry.
    """
    name, *suffix = _VARIANT_SEPARATOR_PATTERN.split(normalize_name(title[:MAX_TITLE_LENGTH]), maxsplit=1)
    if len(_extract_words("".join(suffix))) > MAX_VARIANT_WORDS:
        return None
    text = " ".join(_extract_words(name))
    patterns = [*_SERVICE_PATTERNS.items(), *(_ENTRY_PATTERNS.items() if is_from_lines else ())]
    return next((kind for kind, pattern in patterns if pattern.fullmatch(text)), None)


def _extract_words(text: str) -> list[str]:
    """Return the words of `text`, without amounts and punctuation."""
    return _NON_WORD_PATTERN.sub(" ", text).split()
