#include "chat/format.h"

#include <string.h>

#define THINK_TAGS .reasoning_open = "<think>", .reasoning_close = "</think>"
#define DEEPSEEK_LIST .list_open = "<｜tool▁calls▁begin｜>", .list_close = "<｜tool▁calls▁end｜>"

static const struct chat_format formats[] = {
    {"gpt-oss",
     {"<|channel|>", "<|message|>"},
     .reasoning_open = "<|channel|>analysis<|message|>",
     .reasoning_close = "<|end|>",
     .reasoning_key = "thinking",
     .silent = {"<|start|>assistant", "<|channel|>final<|message|>", "<|channel|>commentary<|message|>", "<|end|>"},
     .after_reasoning = "<|start|>assistant",
     .answer_open = "<|channel|>final<|message|>",
     .calls = {"<|channel|>commentary to=functions.%n <|constrain|>json<|message|>%j",
               "<|channel|>commentary to=functions.%n json<|message|>%j",
               " to=functions.%n<|channel|>commentary json<|message|>%j",
               " to=functions.%n<|channel|>commentary <|constrain|>json<|message|>%j"}},
    {"gemma4",
     {"<|tool_call>"},
     .reasoning_open = "<|channel>thought",
     .reasoning_close = "<channel|>",
     .silent = {"<|tool_response>"},
     .calls = {"<|tool_call>call:%n%g<tool_call|>"},
     .between_calls = "",
     .quote = "<|\"|>"},
    {"deepseek-r1",
     {"<｜tool▁sep｜>", "```json"},
     THINK_TAGS,
     .calls = {"<｜tool▁call▁begin｜>function<｜tool▁sep｜>%n\n```json\n%j\n```<｜tool▁call▁end｜>"},
     DEEPSEEK_LIST,
     .between_calls = "\n"},
    {"deepseek-v3.1",
     {"<｜tool▁sep｜>"},
     THINK_TAGS,
     .calls = {"<｜tool▁call▁begin｜>%n<｜tool▁sep｜>%j<｜tool▁call▁end｜>"},
     DEEPSEEK_LIST,
     .between_calls = ""},
    {"glm",
     {"<arg_key>"},
     THINK_TAGS,
     .calls = {"<tool_call>%n\n%t</tool_call>"},
     .between_calls = "\n",
     .argument = "<arg_key>%k</arg_key>\n<arg_value>%v</arg_value>\n"},
    {"qwen-xml",
     {"<function=", "<parameter="},
     THINK_TAGS,
     .calls = {"<tool_call>\n<function=%n>\n%t</function>\n</tool_call>"},
     .between_calls = "\n",
     .argument = "<parameter=%k>\n%v\n</parameter>\n"},
    {"mistral",
     {"[TOOL_CALLS]", "[ARGS]"},
     .reasoning_open = "[THINK]",
     .reasoning_close = "[/THINK]",
     .calls = {"[TOOL_CALLS]%n[ARGS]%j", "[TOOL_CALLS]%n[CALL_ID]%i[ARGS]%j"},
     .between_calls = ""},
    {"mistral-nemo",
     {"[TOOL_CALLS]"},
     THINK_TAGS,
     .calls = {"{\"name\": \"%n\", \"arguments\": %j}", "{\"name\": \"%n\", \"arguments\": %j, \"id\": \"%i\"}"},
     .list_open = "[TOOL_CALLS]%_[",
     .list_close = "]",
     .between_calls = ", "},
    {"llama3",
     {"<|start_header_id|>", "ipython"},
     THINK_TAGS,
     .silent = {"<|python_tag|>"},
     .calls = {"{\"name\": \"%n\", \"parameters\": %j}",
               "{\"type\": \"function\", \"name\": \"%n\", \"parameters\": %j}"},
     .calls_come_first = true},
    {"hermes",
     {""},
     THINK_TAGS,
     .calls = {"<tool_call>\n{\"name\": \"%n\", \"arguments\": %j}\n</tool_call>",
               "<tool_call>\n{\"arguments\": %j, \"name\": \"%n\"}\n</tool_call>"},
     .between_calls = "\n"},
};

const struct chat_format *chat_format_detect(const char *source) {
    const struct chat_format *format = formats;
    while (!strstr(source, format->signs[0]) || (format->signs[1] && !strstr(source, format->signs[1]))) format++;
    return format;
}

size_t chat_format_n_spellings(const struct chat_format *format) {
    size_t count = 0;
    while (count < CHAT_MAX_SPELLINGS && format->calls[count]) count++;
    return count;
}

struct chat_marker chat_format_opener(const struct chat_format *format, size_t index) {
    const char *text = format->list_open ? format->list_open : format->calls[index];
    return (struct chat_marker){text, strcspn(text, "%\n")};
}

struct chat_marker chat_format_closer(const struct chat_format *format, size_t index) {
    const char *text = format->list_close ? format->list_close : format->calls[index];
    const char *hole = strrchr(text, '%');
    if (hole) text = hole[2] ? hole + 2 : "}";
    const char *last_line = strrchr(text, '\n');
    if (last_line) text = last_line + 1;
    return (struct chat_marker){text, strlen(text)};
}
