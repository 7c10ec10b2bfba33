#!/usr/bin/env python3
"""Have a model write under random schemas, and validate each finished text with `jsonschema`.

Usage: compare_schemas.py MODEL [COUNT]. Needs `pip install jsonschema rfc3339-validator`.
"""

import collections
import json
import random
import subprocess
import sys
from pathlib import Path

from jsonschema import Draft202012Validator as Validator
from random_schemas import random_schema

PROGRAM = Path(__file__).parents[2] / "build/bin/llama-completion"
END = "</s>"


def outcome(model, schema, seed):
    command = [PROGRAM, "-m", model, "-t", "1", "-p", "x", "-n", "400", "-s", str(seed), "-j", json.dumps(schema)]
    run = subprocess.run([*command, "--no-display-prompt", "--special", "--top-k", "0"], capture_output=True)
    if run.returncode:
        return "refused" if b"JSON schema:" in run.stderr else f"FAILED: {run.stderr} {schema}"
    text = run.stdout.decode().rstrip("\n")
    if not text.endswith(END):
        return "unfinished"
    validator = Validator(schema, format_checker=Validator.FORMAT_CHECKER)
    return "valid" if validator.is_valid(json.loads(text.removesuffix(END))) else f"FAILED: {text} {schema}"


rng = random.Random(2)
count = int(sys.argv[2]) if len(sys.argv) > 2 else 1000
outcomes = collections.Counter(outcome(sys.argv[1], random_schema(rng), seed) for seed in range(count))
for name, times in outcomes.most_common():
    print(times, name)
sys.exit(any(name.startswith("FAILED") for name in outcomes))
