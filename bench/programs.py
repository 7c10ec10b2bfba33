"""Runs a program, and picks numbers from what it prints."""

import re
import subprocess
import sys


def run(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, errors="replace")
    if done.returncode:
        sys.exit(f"error: {command[0]} failed:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout + done.stderr


def numbers(pattern: str, output: str) -> list[float]:
    found = re.search(pattern, output)
    if not found:
        sys.exit(f"error: nothing matches {pattern!r} in:\n{output[-2000:]}")
    return [float(group) for group in found.groups()]


def divergence(output: str) -> list[float]:
    """The mean KL divergence in llama-perplexity's report, and its standard error."""
    return numbers(r"Mean +KLD: +(\S+) ± +(\S+)", output)
