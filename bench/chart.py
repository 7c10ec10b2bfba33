#!/usr/bin/env python3
"""Draw the speed ratios of the first table in docs/performance.md as docs/performance.svg."""

from html import escape
from itertools import dropwhile, takewhile
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
LABEL_WIDTH, BAR_WIDTH, MARGIN, ROW_HEIGHT = 290, 400, 50, 20


def speed_ratios(page: str) -> list[tuple[str, float]]:
    from_table = dropwhile(lambda line: not line.startswith("| Model |"), page.splitlines())
    rows = [line.strip("| ").split(" | ") for line in takewhile(lambda line: line.startswith("|"), from_table)]
    speeds = [row for row in rows[2:] if row[1].endswith(", tok/s")]
    return [(f"{row[0]}, {row[1].removesuffix(', tok/s')}", float(row[4].split()[0])) for row in speeds]


def draw(bars: list[tuple[str, float]]) -> str:
    unit, height = BAR_WIDTH / max(ratio for _, ratio in bars), (len(bars) + 2) * ROW_HEIGHT
    size = f'width="{LABEL_WIDTH + BAR_WIDTH + MARGIN}" height="{height}"'
    peer = round(LABEL_WIDTH + unit)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">',
        f'<rect {size} fill="white"/><text x="{peer}" y="16" text-anchor="middle">llama.cpp = 1</text>',
    ]
    for row, (label, ratio) in enumerate(bars, start=2):
        y, width = row * ROW_HEIGHT, round(ratio * unit)
        parts.append(
            f'<text x="{LABEL_WIDTH - 8}" y="{y}" text-anchor="end">{escape(label)}</text>'
            f'<rect x="{LABEL_WIDTH}" y="{y - 11}" width="{width}" height="14" fill="#3b82c4"/>'
            f'<text x="{LABEL_WIDTH + width + 6}" y="{y}">{ratio:.2f}</text>'
        )
    parts.append(f'<path d="M{peer} 22V{height - 10}" stroke="black" stroke-dasharray="3"/></svg>\n')
    return "\n".join(parts)


if __name__ == "__main__":
    (DOCS / "performance.svg").write_text(draw(speed_ratios((DOCS / "performance.md").read_text())))
