"""Markdown for the tests: orderly replies, and scraps in any order."""

import random
import re

from hypothesis import strategies

WORDS = "the parcel route depot moves late 42 it's naïve 😀 𝒳y 你好 שלום a&b <T> x_y 2*3".split()  # noqa: SIM905
SCRAPS = [
    *WORDS,
    *["\n", "\n", "\n\n", "\r\n", "\r", " ", " ", "  ", "    ", "\t", "\xa0", "\x00", "\ufeff"],
    *["# ", "> ", "- ", "* ", "1. ", "- [ ] ", "- [x] ", "---", "===", "```", "```python\n", "~~~"],
    *["*", "**", "_", "`", "~", "~~", "\\", "|", "|a|b|\n|-|:-:|\n", '"""', "[", "]", "(", ")"],
    *["[^1]", "\n[^1]: ", "[a]", "\n[a]: http://a.test\n", "![i](http://a.test/i.png)", "www."],
    *['[l](http://a.test "t>")', "<http://a.test>", "a@b.test", "[j](javascript:x)", "&#13;"],
    *["<div id=a hx-get=/>", "<script>", "<!--", "&amp;", "&lt", ";", "&#128512;", "&#1;", "."],
    *[
        "$",
        "$",
        "$$",
        "$$\n",
        r"\(",
        r"\)",
        r"\[",
        r"\]",
        "$x$",
        "$x^2$",
        "$5",
        r"\frac{a}{b}",
        "^",
    ],
    *["$$a+b$$", r"\(\sqrt{x}\)", r"\\", "&", "{", "}", "C:\\", "<br>", "3. ", "1984. ", "### "],
    *["\ufdee", "&#xFDEE;", "&#xFDEF;", "__a__", "[^b]", "\n[^b]: b\n"],
    "many plain words " * 9,
    "long" * 200,
]
scraps = strategies.lists(strategies.sampled_from(SCRAPS), min_size=5, max_size=80).map("".join)


def sentence(chance):
    words = chance.choices(WORDS, k=chance.randint(2, 12))
    style = chance.choice(["{}", "{}", "**{}**", "*{}*", "`{}`", "[{}](http://a.test)", "~~{}~~"])
    words.append(chance.choice(["", "", "$x_1 * y$", r"\(a < b\)", "$5 or $10", r"C:\a\.b"]))
    return f"So {' '.join(words)} {style.format('two words')} end."


def prefixed(text, first, rest):
    return first + text.replace("\n", "\n" + rest)


def block(chance, depth=0):
    def some(make, separator):
        return separator.join(make() for _ in range(chance.randint(1, 12 if depth == 0 else 3)))

    def inner():
        return sentence(chance) + chance.choice(["", "\n\n" + block(chance, depth + 1)])

    def code_line():
        return chance.choice(["", "def f(a):", "    return a < 1  # 😀", "- x", "| a |", "# c"])

    match chance.randrange(9 if depth < 2 else 6):
        case 0:
            return some(lambda: sentence(chance), chance.choice(" \n"))
        case 1:
            return "## " + sentence(chance)
        case 2:
            return f"```{chance.choice(['', 'python'])}\n" + some(code_line, "\n") + "\n```"
        case 3:
            return "| A | B |\n|---|--:|\n" + some(lambda: f"| {sentence(chance)} | 1 |", "\n")
        case 4:
            return "***"
        case 5:
            opener, closer = chance.choice([("$$", "$$"), (r"\[", r"\]")])
            lines = some(lambda: chance.choice(["a_1", "=", "- b * c", r"+ \frac{1}{2}"]), "\n")
            return f"{opener}\n{lines}\n{closer}"
        case 6:
            return prefixed(some(inner, "\n\n"), "> ", "> ")
        case _:
            marker = chance.choice(["- ", "1. ", "- [x] "])
            indent = " " * (marker.index(" ") + 1)
            return some(lambda: prefixed(inner(), marker, indent), chance.choice(["\n", "\n\n"]))


def reply(seed):
    chance = random.Random(seed)
    return "\n\n".join(block(chance) for _ in range(4))


def chunks(text, seed):
    chance = random.Random(seed)
    longest = chance.choice([5, 30, 30, 300])
    while text:
        size = chance.randint(0, longest)
        yield text[:size]
        text = text[size:]


def frames(text):
    """Three words at a time, as a model's tokens come."""
    return re.findall(r"(?:\s*\S{1,20}){1,3}|\s+", text)
