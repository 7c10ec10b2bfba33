"""Seeded random JSON Schemas and values, drawn from small pools so that they often meet."""

import random

NAMES = ["a", "b", "ab", 'é"']
NUMBERS = [-100, -2, -1.5, -0.25, 0, 0.001, 1, 1.1, 2, 9, 10, 10.5, 99, 1234]
TEXTS = ["", "a", "ab", "abc", "b1", "12", "a b", "é\t", "😀", "2024-02-29", "2023-02-29", "23:59:00Z"]
PATTERNS = ["^a", "b$", r"^[a-c]*$", r"[0-9]", r"^(a|b1|12)+$", r"^.{2}$", r"^[^a]+$", r" "]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]


def random_value(rng, depth=2):
    kind = rng.randrange(7 if depth else 5)
    if kind == 5:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    if kind == 6:
        return {name: random_value(rng, depth - 1) for name in rng.sample(NAMES, rng.randrange(4))}
    return rng.choice([[None, True, False], NUMBERS, NUMBERS, TEXTS, TEXTS][kind])


def random_keyword(rng, depth):
    def inner():
        return rng.choice([{"$ref": "#"}, True, False]) if rng.random() < 0.15 else random_schema(rng, depth - 1)

    def several():
        return [random_schema(rng, depth - 1) for _ in range(rng.randint(1, 3))]

    bound = rng.choice(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"])
    makers = [
        ("type", lambda: rng.choice(TYPES)),
        ("type", lambda: rng.sample(TYPES, 3)),
        (bound, lambda: rng.choice(NUMBERS)),
        (bound, lambda: rng.choice(NUMBERS)),
        (rng.choice(["minLength", "maxLength", "minItems", "maxItems"]), lambda: rng.randrange(4)),
        ("pattern", lambda: rng.choice(PATTERNS)),
        ("format", lambda: rng.choice(["date", "time", "date-time", "uuid", "ipv4"])),
        ("required", lambda: rng.sample(NAMES, rng.randrange(3))),
        rng.choice([("const", lambda: random_value(rng)), ("enum", lambda: [random_value(rng) for _ in range(6)])]),
    ]
    if depth:
        makers += [
            ("properties", lambda: {name: inner() for name in rng.sample(NAMES, 2)}),
            ("additionalProperties", inner),
            ("items", inner),
            ("prefixItems", lambda: [inner(), inner()]),
            ("allOf", several),
            ("anyOf", several),
            ("oneOf", several),
            ("not", lambda: random_schema(rng, depth - 1)),
        ]
    keyword, make = rng.choice(makers)
    return keyword, make()


def random_schema(rng: random.Random, depth=2):
    return dict(random_keyword(rng, depth) for _ in range(rng.randint(1, 3)))
