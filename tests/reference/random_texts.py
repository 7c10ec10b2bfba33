"""Seeded random texts that stress tokenizers: scripts, marks, white space, digits, controls and special tokens."""

import random
from collections.abc import Sequence

WORDS = (
    "the of and to in is was tokenizer Hello WORLD McDonald iPhone naïve café Kyōto Straße İstanbul ΟΔΥΣΣΕΥΣ "
    "привет Москва مرحبا שלום नमस्ते สวัสดี 你好 世界 こんにちは カタカナ 한국어 Việt ǅ ﬁ Ｆｕｌｌ ｶﾞ ① ½ x² ™ "
    "don't I'LL we've it's 'd 'M 3.14 1,000,000 2024 007 ٣٤٥ a_b foo() -> == </div> http://a.b/c?d=e ... — “q” ## ▁"
).split()
SPACES = [" "] * 12 + ["  ", "   ", "\n", "\n\n", "\r\n", "\t", " \n", "\r", "\xa0", "\u3000", "\u2028", "\x85", "\x0b"]
EMOJI = ["😀", "👍🏽", "👨\u200d👩\u200d👧", "🇯🇵", "❤\ufe0f", "🦙"]
INVISIBLE = ["\0", "\x01", "\x1f", "\x7f", "\xad", "\u180e", "\u200b", "\u200d", "\ufeff", "\ufffd", "\ue000"]
# Blocks that every Unicode version in use agrees on: libraries differ about characters that were assigned lately.
BLOCKS = [
    (0x21, 0x7E),
    (0x30, 0x39),
    (0x61, 0x7A),
    (0xA1, 0x24F),
    (0x300, 0x36F),
    (0x391, 0x3A1),
    (0x400, 0x486),
    (0x621, 0x655),
    (0x901, 0x939),
    (0xE01, 0xE3A),
    (0x1100, 0x1175),
    (0x1E00, 0x1EF9),
    (0x2010, 0x205E),
    (0x2100, 0x2182),
    (0x3001, 0x303F),
    (0x3041, 0x3096),
    (0x4E00, 0x9FA5),
    (0xAC00, 0xD7A3),
    (0xFF01, 0xFF9F),
    (0x1D400, 0x1D454),
    (0x20000, 0x2A6D6),
]


def random_part(rng: random.Random, specials: Sequence[str]) -> str:
    kind = rng.randrange(20)
    if kind < 7:
        return rng.choice(WORDS)
    if kind < 13:
        return rng.choice(SPACES)
    if kind < 16:
        first, last = rng.choice(BLOCKS)
        return "".join(chr(rng.randint(first, last)) for _ in range(rng.randint(1, 6)))
    if kind == 16:
        return rng.choice(rng.choice([EMOJI, INVISIBLE]))
    if kind == 17 or not specials:
        return rng.choice(rng.choice([WORDS, SPACES]))[0] * rng.choice([2, 3, 5, 9, 17, 120])
    special = rng.choice(specials)
    return special if kind == 18 else special[: rng.randint(1, len(special))]


def random_texts(seed: int, count: int, specials: Sequence[str] = (), max_parts: int = 24) -> list[str]:
    rng = random.Random(seed)
    return ["".join(random_part(rng, specials) for _ in range(rng.randint(0, max_parts))) for _ in range(count)]
