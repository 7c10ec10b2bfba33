#!/usr/bin/env python3
"""Write random schemas and values, with the verdicts of `jsonschema`.

Needs `pip install jsonschema rfc3339-validator`.
"""

import json
import random
import sys
from pathlib import Path

from jsonschema import Draft202012Validator as Validator
from random_schemas import random_schema, random_value

rng = random.Random(1)
values = list({json.dumps(value): value for value in (random_value(rng) for _ in range(300))}.values())
cases = []
for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 300):
    schema = random_schema(rng)
    validator = Validator(schema, format_checker=Validator.FORMAT_CHECKER)
    cases.append({"schema": schema, "valid": "".join("01"[validator.is_valid(value)] for value in values)})
path = Path(__file__).parent.parent / "fixtures/schemas/verdicts.json"
path.write_text(json.dumps({"values": values, "cases": cases}, separators=(",", ":")) + "\n")
