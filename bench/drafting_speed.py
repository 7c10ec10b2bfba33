#!/usr/bin/env python3
"""Time replies with and without drafting, on a copy-and-edit task and on free prose. MODEL should know ChatML."""

import argparse
import re
import statistics
import subprocess

import engines

CODE = '''def summarize(orders):
    """Return the number of orders, their total, and the largest one."""
    total = 0
    largest = None
    for order in orders:
        if order["status"] == "cancelled":
            continue
        amount = order["price"] * order["quantity"]
        total += amount
        if largest is None or amount > largest["amount"]:
            largest = {"id": order["id"], "amount": amount}
    return {"count": len(orders), "total": round(total, 2), "largest": largest}
'''
EDIT = "Rename the variable `largest` to `biggest`. Reply with the whole function."
TASKS = {
    "copy and edit": f"{EDIT}\n```python\n{CODE}```",
    "free prose": "Write a long story about a lighthouse keeper who finds a message in a bottle.",
}


def reply(command: list[str]) -> tuple[str, float, str]:
    """The text, its tokens a second, and how the drafts fared."""
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    figures = re.search(r"reply: \d+ tokens at ([\d.]+)/s(.*)", run.stderr)
    assert figures, run.stderr
    return run.stdout, float(figures[1]), figures[2].strip(" ()")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("-r", "--rounds", type=int, default=5)
    parser.add_argument("-md", "--model-draft", help="time this draft model instead of the lookup")
    options = parser.parse_args()
    drafting = ["-md", options.model_draft, "--spec-type", "draft-simple"] if options.model_draft else []
    print("| Task | Plain, tok/s | Drafting, tok/s | Ratio | Drafts |\n" + "|---" * 5 + "|")
    for name, task in TASKS.items():
        prompt = f"<|im_start|>user\n{task}<|im_end|>\n<|im_start|>assistant\n"
        command = [str(engines.ROOT / "build/bin/llama-completion"), "-m", options.model, "-p", prompt, "--perf"]
        command += ["-n", "200", "-s", "1", "--temp", "0.8" if name == "free prose" else "0"]
        pairs = [(reply([*command, "--spec-type", "none"]), reply(command + drafting)) for _ in range(options.rounds)]
        assert all(plain[0] == drafted[0] for plain, drafted in pairs), "drafting changed the text"
        rates = [statistics.median(pair[side][1] for pair in pairs) for side in (0, 1)]
        ratio = statistics.median(drafted[1] / plain[1] for plain, drafted in pairs)
        print(f"| {name} | {rates[0]:.0f} | {rates[1]:.0f} | {ratio:.2f}× | {pairs[0][1][2]} |", flush=True)


if __name__ == "__main__":
    main()
