"""How many tokens a text takes, without the model's tokenizer."""

from collections.abc import Iterable

from tools.definition import Offer

BYTES_PER_TOKEN = 3.6
# Many tokenizers spend a whole token on each digit.
EXTRA_PER_DIGIT = 0.75
PER_OFFER = 8
# Models differ widely, from a few hundred to a few thousand.
PER_IMAGE = 1000


def estimate(text: str) -> int:
    digits = sum(map(text.count, "0123456789"))
    return int(len(text.encode(errors="replace")) / BYTES_PER_TOKEN + digits * EXTRA_PER_DIGIT) + 1


def of_offers(offers: Iterable[Offer]) -> int:
    return sum(estimate(offer.text) + PER_OFFER for offer in offers)


def head(text: str, tokens: int) -> str:
    """As much of the text's start as fits."""
    text = text[: int(tokens * BYTES_PER_TOKEN)]
    while text and (cost := estimate(text)) > tokens:
        text = text[: len(text) * tokens // cost]
    return text
