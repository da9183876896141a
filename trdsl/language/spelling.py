"""How names, numbers and durations are written."""

import functools
import json
import re
from decimal import MAX_PREC, Context, Decimal

from trdsl.language.allen import RELATIONS

KEYWORDS = frozenset(
    {"unit", "event", "series", "let", "as", "in", "at", "least", "inf", *RELATIONS}
)

SECONDS = {
    "w": Decimal(604800),
    "d": Decimal(86400),
    "h": Decimal(3600),
    "m": Decimal(60),
    "s": Decimal(1),
    "ms": Decimal("1e-3"),
    "us": Decimal("1e-6"),
    "ns": Decimal("1e-9"),
}

# Adding and multiplying decimals in this context never rounds.
EXACT = Context(prec=MAX_PREC)

_DURATION_PART = re.compile(r"([\d.]+)([a-z]+)")


def is_bare(name: str) -> bool:
    """Whether a name needs no quotes."""
    first, *rest = name.split(".")
    return (
        first.isidentifier()
        and all(part and f"_{part}".isidentifier() for part in rest)
        and name not in KEYWORDS
    )


@functools.lru_cache(2**14)
def quote(name: str) -> str:
    """A name as a rule writes it: bare where it can be, and otherwise in double quotes."""
    return name if is_bare(name) and name.isprintable() else quote_text(name)


def quote_text(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)
    if quoted.isprintable():
        return quoted
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in quoted)


def show_number(number: Decimal) -> str:
    if number.is_infinite():
        return "inf" if number > 0 else "-inf"
    if not number:
        return "0"
    number = number.normalize(EXACT)
    return f"{number:f}" if -5 < number.adjusted() < 21 else f"{number:e}".replace("e+", "e")


def read_seconds(duration: str) -> Decimal:
    total = Decimal(0)
    for count, unit in _DURATION_PART.findall(duration):
        total = EXACT.fma(Decimal(count), SECONDS[unit], total)
    return total


def show_seconds(seconds: Decimal) -> str:
    """Whole days, hours and minutes, then the rest in the largest unit that it fills."""
    text, rest = "-" if seconds < 0 else "", seconds.copy_abs()
    for unit in ("d", "h", "m"):
        count, rest = EXACT.divmod(rest, SECONDS[unit])
        text += f"{count:f}{unit}" if count else ""
    if not rest:
        return text or "0s"
    unit = next((unit for unit in ("s", "ms", "us") if rest >= SECONDS[unit]), "ns")
    return f"{text}{rest.scaleb(-SECONDS[unit].adjusted(), EXACT).normalize(EXACT):f}{unit}"
