"""The openai and anthropic packages, unmodified."""

import json

import anthropic
import openai
import pydantic
import pytest

QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
ASK_WEATHER = [{"role": "user", "content": "What is the temperature in Paris?"}]
CITY = {"type": "object", "properties": {"city": {"type": "string", "maxLength": 20}}, "required": ["city"]}
WEATHER = {"name": "get_weather", "description": "Gets the temperature in a city"}
RESULT = "It is 21 degrees in Paris."
both_ways = pytest.mark.parametrize("streamed", [False, True])


@pytest.fixture
def gpt(url):
    return openai.OpenAI(base_url=f"{url}/v1", api_key="secret")


@pytest.fixture
def claude(url):
    return anthropic.Anthropic(base_url=url, api_key="secret")


@both_ways
def test_chat_completions_round_trip(gpt, streamed):
    def ask(messages, **more):
        tools = [{"type": "function", "function": {**WEATHER, "parameters": CITY, "strict": True}}]
        request = {"model": "model", "messages": messages, "tools": tools, "max_tokens": 60, **more}
        if not streamed:
            return gpt.chat.completions.create(**request).choices[0]
        with gpt.chat.completions.stream(**request) as stream:
            return stream.get_final_completion().choices[0]

    first = ask(ASK_WEATHER, tool_choice="required", parallel_tool_calls=False)
    (call,) = first.message.tool_calls
    assert (first.finish_reason, json.loads(call.function.arguments)) == ("tool_calls", {"city": "Paris"})
    result = {"role": "tool", "tool_call_id": call.id, "content": RESULT}
    assert "21" in ask([*ASK_WEATHER, first.message, result], tool_choice="none").message.content


@both_ways
def test_responses_round_trip(gpt, streamed):
    def ask(items, **more):
        tools = [{"type": "function", **WEATHER, "parameters": CITY}]
        request = {"model": "model", "input": items, "tools": tools, "max_output_tokens": 200, **more}
        if not streamed:
            return gpt.responses.create(**request)
        with gpt.responses.stream(**request) as stream:
            return stream.get_final_response()

    (call,) = ask(ASK_WEATHER, tool_choice={"type": "function", "name": "get_weather"}).output
    assert json.loads(call.arguments) == {"city": "Paris"}
    result = {"type": "function_call_output", "call_id": call.call_id, "output": RESULT}
    assert "21" in ask([*ASK_WEATHER, call, result], tool_choice="none").output_text


@both_ways
def test_messages_round_trip(claude, streamed):
    def ask(messages, **more):
        request = {"model": "model", "messages": messages, "tools": [{**WEATHER, "input_schema": CITY}], **more}
        if not streamed:
            return claude.messages.create(max_tokens=60, **request)
        with claude.messages.stream(max_tokens=60, **request) as stream:
            return stream.get_final_message()

    first = ask(ASK_WEATHER, tool_choice={"type": "tool", "name": "get_weather"})
    (call,) = first.content
    assert (first.stop_reason, call.input) == ("tool_use", {"city": "Paris"})
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call.id, "content": RESULT}]}
    history = [*ASK_WEATHER, {"role": "assistant", "content": first.content}, result]
    assert "21" in ask(history, tool_choice={"type": "none"}).content[0].text


def test_structured_output(gpt):
    class Capital(pydantic.BaseModel):
        capital: str

    reply = gpt.chat.completions.parse(model="model", messages=QUESTION, response_format=Capital)
    assert "Paris" in reply.choices[0].message.parsed.capital
    assert "Paris" in gpt.responses.parse(model="model", input=QUESTION, text_format=Capital).output_parsed.capital


def test_text_probabilities_and_counts(gpt, claude):
    reply = gpt.chat.completions.create(model="model", messages=QUESTION, logprobs=True, top_logprobs=2, n=2)
    rows = reply.choices[1].logprobs.content
    assert "".join(row.token for row in rows) == reply.choices[1].message.content
    assert all(row.top_logprobs[0].token == row.token for row in rows)
    assert claude.messages.count_tokens(model="model", messages=QUESTION).input_tokens == reply.usage.prompt_tokens
    chunks = gpt.completions.create(model="model", prompt="1, 2, 3,", max_tokens=6, stream=True)
    assert "".join(chunk.choices[0].text for chunk in chunks) == " 4, 5,"
    assert [model.id for model in gpt.models.list()] == ["model"]


def test_errors_become_the_clients_exceptions(gpt, claude):
    with pytest.raises(openai.BadRequestError, match="messages"):
        gpt.chat.completions.create(model="model", messages=[])
    with pytest.raises(anthropic.AuthenticationError):
        claude.with_options(api_key="wrong").messages.create(model="model", messages=QUESTION, max_tokens=1)
