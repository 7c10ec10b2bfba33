"""Records what transformers renders: snippets of the Jinja language, and conversations under the public templates.

usage: make_chat_fixtures.py TEMPLATE_FOLDER OUTPUT_FOLDER

The templates are other people's, so only digests of their output are kept. In jinja_cases.txt each line is a template,
and ⏎ stands for a line break.
"""

import copy
import datetime
import hashlib
import json
import sys
from pathlib import Path
from unittest import mock

from transformers.utils import chat_template_utils

NOW = datetime.datetime(2025, 3, 9, 12)
VARIABLES = {
    "text": "Héllo wörld",
    "numbers": [3, 1, 2],
    "person": {"name": "Ann", "age": 30, "items": [1.5]},
    "people": [{"name": "Cy", "age": 30}, {"name": "Bo", "age": 25, "pet": {"kind": "cat"}}, {"name": "Al", "age": 30}],
    "tree": [{"name": "a", "children": [{"name": "b", "children": []}]}, {"name": "c"}],
}
WEATHER = {
    "city": {"type": "string", "description": "A city, such as Zürich"},
    "unit": {"type": "string", "enum": ["c", "f"], "description": "Degrees", "default": "c"},
    "days": {"type": "integer", "description": "How many", "minimum": 1},
    "hours": {"type": "array", "items": {"type": "number"}, "description": "When"},
    "extra": {"type": "object", "properties": {"wind": {"type": "boolean", "description": "W"}}, "description": "More"},
}
ARGUMENTS = {"city": 'Zü "rich"\n<b>', "days": 2, "extra": {"wind": True}, "hours": [0.1, 12]}


def tool(name, properties):
    parameters = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    return {"type": "function", "function": {"name": name, "description": f"Gets the {name}", "parameters": parameters}}


def says(role, content, **more):
    return {"role": role, "content": content, **more}


def call(identifier, name, arguments):
    return {"id": identifier, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def conversations():
    tools = [tool("weather", WEATHER), tool("time", {})]
    system, question = says("system", "Be brief. "), says("user", " What's 2 < 3 & é 😀?\n")
    turns = [question, says("assistant", "True.\n"), says("user", "{{ why }}?")]
    calls = [call("abcDEF123", "weather", ARGUMENTS), call("abcDEF456", "time", {})]
    results = [says("tool", '{"c": 21}', tool_call_id=c["id"], name=c["function"]["name"]) for c in calls]
    one_call = [question, says("assistant", "", tool_calls=calls[:1]), results[0]]
    thought = says("assistant", "True.", reasoning_content="Two is less.")
    return {
        "plain": {"messages": [question]},
        "system": {"messages": [system, question]},
        "turns": {"messages": turns},
        "system and turns": {"messages": [system, *turns]},
        "closed": {"messages": turns[:2], "add_generation_prompt": False},
        "tools": {"messages": [system, question], "tools": tools},
        "call": {"messages": one_call, "tools": tools},
        "call with null": {
            "messages": [question, says("assistant", None, tool_calls=calls[:1]), results[0]],
            "tools": tools,
        },
        "two calls": {"messages": [question, says("assistant", "Wait.", tool_calls=calls), *results], "tools": tools},
        "after a call": {"messages": [*one_call, says("assistant", "Warm."), turns[2]], "tools": tools},
        "reasoning": {"messages": [question, thought, turns[2]], "kwargs": {"enable_thinking": True}},
        "closed reasoning": {"messages": [question, thought], "add_generation_prompt": False},
        "think tags": {"messages": [question, says("assistant", "<think>\nHm.\n</think>\n\nYes."), turns[2]]},
        "no thinking": {"messages": [system, question], "kwargs": {"enable_thinking": False}},
    }


def render(source, variables):
    """The text, or None for any error."""
    try:
        return chat_template_utils._compile_jinja_template(source).render(**variables)
    except Exception:
        return None


def digest(source, conversation):
    messages = copy.deepcopy(conversation["messages"])
    for function in (c["function"] for message in messages for c in message.get("tool_calls", [])):
        function["arguments"] = json.loads(function["arguments"])
    variables = {
        "messages": messages,
        "tools": conversation.get("tools"),
        "documents": None,
        "add_generation_prompt": conversation.get("add_generation_prompt", True),
        "bos_token": "<s>",
        "eos_token": "</s>",
        **conversation.get("kwargs", {}),
    }
    text = render(source, variables)
    return None if text is None else hashlib.sha256(text.encode()).hexdigest()[:16]


def write(path, value):
    path.write_text(json.dumps(value, ensure_ascii=False) + "\n")


def main():
    templates, output = map(Path, sys.argv[1:])
    now = int(NOW.replace(tzinfo=datetime.UTC).timestamp())
    lines = Path(__file__).with_name("jinja_cases.txt").read_text().splitlines()
    cases = [[source, render(source, VARIABLES)] for source in (line.replace("⏎", "\n") for line in lines)]
    write(output / "language.json", {"now": now, "variables": VARIABLES, "cases": cases})
    digests = {
        path.name: {name: digest(path.read_text(), conversation) for name, conversation in conversations().items()}
        for path in sorted(templates.glob("*.jinja"))
    }
    write(output / "templates.json", {"now": now, "conversations": conversations(), "digests": digests})


if __name__ == "__main__":
    with mock.patch.object(chat_template_utils, "datetime", mock.Mock(now=lambda: NOW)):
        main()
