"""Compares Cria's public headers with those of llama.cpp, through Clang.

Fails if a name that both declare differs in type, value or fields, or if docs/engine.md does not list exactly the
names that are missing.
"""

import argparse
import fnmatch
import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADERS = ["ggml.h", "ggml-alloc.h", "ggml-backend.h", "ggml-cpu.h", "ggml-opt.h", "gguf.h", "llama.h"]
OUR_FORMATS = ("LLAMA_SESSION_MAGIC", "LLAMA_SESSION_VERSION", "LLAMA_STATE_SEQ_VERSION")
SOURCE = "".join(f"#include <{name}>\n" for name in HEADERS)


def clang(folders: tuple[Path, ...], *flags: str) -> str:
    includes = [f"-I{folder}" for folder in folders]
    return subprocess.check_output(["clang", "-w", *includes, *flags, "-xc", "-"], input=SOURCE, text=True)


def plain_type(node: dict) -> str:
    text = re.sub(r"struct (ggml_backend_buffer\w*) \*", r"\1_t", node["type"]["qualType"])
    return re.sub(r"restrict|__attribute__\(\(.*?\)\)|\((unnamed|anonymous).*?\)|\s", "", text)


def enumerators(node: dict) -> dict[str, str]:
    found, value = {}, -1
    for item in node.get("inner", []):
        if item["kind"] != "EnumConstantDecl":
            continue
        given = re.search(r'"value": "(-?\d+)"', json.dumps(item))
        value = int(given[1]) if given else value + 1
        found[item["name"]] = "" if item["name"].endswith("_COUNT") else str(value)  # our own values come before it
    return found


def declarations(*folders: Path) -> dict[str, str]:
    """Each public name, with what a program may rely on about it."""
    found = {}
    for node in json.loads(clang(folders, "-fsyntax-only", "-Xclang", "-ast-dump=json"))["inner"]:
        if node["kind"] in ("FunctionDecl", "TypedefDecl"):
            found[node["name"]] = plain_type(node)
        elif node["kind"] == "EnumDecl":
            found |= enumerators(node)
        elif node["kind"] == "RecordDecl" and node.get("completeDefinition"):
            fields = [f"{f.get('name')}:{plain_type(f)}" for f in node.get("inner", []) if f["kind"] == "FieldDecl"]
            found[f"struct {node.get('name')}"] = " ".join(fields)
    for name, value in re.findall(r"#define (\w+)(.*)", clang(folders, "-E", "-dM")):
        found[name] = value.lower() if re.fullmatch(r" (\d\w*|\".*\")", value) and name not in OUR_FORMATS else ""
    return {
        name: facts for name, facts in found.items() if re.match(r"(struct )?(ggml|gguf|llama)_", name, re.IGNORECASE)
    }


def documented() -> list[str]:
    return re.findall(r"`(.+?)`", (ROOT / "docs/engine.md").read_text().partition("These names are missing")[2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-cpp", type=Path, required=True, help="the prefix under which it is installed")
    theirs, ours = (
        declarations(parser.parse_args().llama_cpp / "include"),
        declarations(ROOT / "ggml/include", ROOT / "llama/include"),
    )
    missing, listed = (
        sorted(theirs.keys() - ours.keys()),
        [name for name in documented() if not name.endswith((".py", ".h"))],
    )
    faults = [
        f"{name}: {ours[name]} instead of {theirs[name]}"
        for name in theirs
        if ours.get(name, theirs[name]) != theirs[name]
    ]
    faults += [f"{name} is missing" for name in missing if not any(fnmatch.fnmatchcase(name, p) for p in listed)]
    faults += [f"{pattern} is listed, but not missing" for pattern in listed if not fnmatch.filter(missing, pattern)]
    print(*faults, f"{len(theirs) - len(missing)} of {len(theirs)} names are declared", sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
