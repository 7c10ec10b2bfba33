/* The built-in chat formats, as the text that each puts around a message. */
#include <string.h>

#include "llama.h"

enum role { SYSTEM, USER, ASSISTANT, N_ROLES };

enum system_place {
    SYSTEM_APART,
    SYSTEM_IN_USER_TURN, /* after the opening of the next user's turn */
};

struct turn {
    const char *open, *close;
};

struct layout {
    const char *name;
    const char *signs[2]; /* a Jinja source that has these is of this format; the first such row counts */
    struct turn any;      /* for a role without a turn of its own; '@' stands for the role. Unset, it is the user's */
    struct turn turns[N_ROLES];
    const char *start;
    const char *reply; /* opens the reply, if the assistant's turn opens otherwise */
    enum system_place system_place;
    bool trims;
};

static const struct layout layouts[] = {
    {"phi4", {"<|im_start|>", "<|im_sep|>"}, .any = {"<|im_start|>@<|im_sep|>", "<|im_end|>"}},
    {"chatml", {"<|im_start|>"}, .any = {"<|im_start|>@\n", "<|im_end|>\n"}},
    {"llama3",
     {"<|start_header_id|>"},
     .any = {"<|start_header_id|>@<|end_header_id|>\n\n", "<|eot_id|>"},
     .trims = true},
    {"llama4", {"<|header_start|>"}, .any = {"<|header_start|>@<|header_end|>\n\n", "<|eot|>"}, .trims = true},
    {"granite", {"<|start_of_role|>"}, .any = {"<|start_of_role|>@<|end_of_role|>", "<|end_of_text|>\n"}},
    {"gpt-oss",
     {"<|start|>", "<|channel|>"},
     .any = {"<|start|>@<|message|>", "<|end|>"},
     .turns = {[ASSISTANT] = {"<|start|>assistant<|channel|>final<|message|>", "<|end|>"}},
     .reply = "<|start|>assistant"},
    {"kimi-k2",
     {"<|im_assistant|>"},
     .any = {"<|im_system|>@<|im_middle|>", "<|im_end|>"},
     .turns = {[USER] = {"<|im_user|>user<|im_middle|>", "<|im_end|>"},
               [ASSISTANT] = {"<|im_assistant|>assistant<|im_middle|>", "<|im_end|>"}}},
    {"chatglm4", {"[gMASK]<sop>"}, .any = {"<|@|>\n", ""}, .start = "[gMASK]<sop>"},
    {"phi3", {"<|assistant|>", "<|end|>"}, .any = {"<|@|>\n", "<|end|>\n"}},
    {"zephyr", {"<|user|>", "eos_token"}, .any = {"<|@|>\n", "</s>\n"}},
    {"gemma",
     {"<start_of_turn>"},
     .turns = {{"", "\n\n"},
               {"<start_of_turn>user\n", "<end_of_turn>\n"},
               {"<start_of_turn>model\n", "<end_of_turn>\n"}},
     .system_place = SYSTEM_IN_USER_TURN,
     .trims = true},
    {"gemma4",
     {"<|turn>"},
     .any = {"<|turn>@\n", "<turn|>\n"},
     .turns = {[ASSISTANT] = {"<|turn>model\n", "<turn|>\n"}},
     .trims = true},
    {"deepseek3",
     {"<｜Assistant｜>"},
     .turns = {{"", "\n\n"}, {"<｜User｜>", ""}, {"<｜Assistant｜>", "<｜end▁of▁sentence｜>"}}},
    {"command-r",
     {"<|START_OF_TURN_TOKEN|>"},
     .turns = {{"<|START_OF_TURN_TOKEN|><|SYSTEM_TOKEN|>", "<|END_OF_TURN_TOKEN|>"},
               {"<|START_OF_TURN_TOKEN|><|USER_TOKEN|>", "<|END_OF_TURN_TOKEN|>"},
               {"<|START_OF_TURN_TOKEN|><|CHATBOT_TOKEN|>", "<|END_OF_TURN_TOKEN|>"}},
     .trims = true},
    {"mistral-v7",
     {"[SYSTEM_PROMPT] "},
     .turns = {{"[SYSTEM_PROMPT] ", "[/SYSTEM_PROMPT]"}, {"[INST] ", "[/INST]"}, {" ", "</s>"}},
     .reply = ""},
    {"mistral-v7-tekken",
     {"[SYSTEM_PROMPT]"},
     .turns = {{"[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]"}, {"[INST]", "[/INST]"}, {"", "</s>"}}},
    {"llama2-sys",
     {"[INST]", "<<SYS>>"},
     .turns = {{"<<SYS>>\n", "\n<</SYS>>\n\n"}, {"[INST] ", " [/INST]"}, {"", "</s>"}},
     .system_place = SYSTEM_IN_USER_TURN},
    {"mistral-v3",
     {"[INST] ", "[AVAILABLE_TOOLS]"},
     .turns = {{"", "\n\n"}, {"[INST] ", "[/INST]"}, {" ", "</s>"}},
     .reply = "",
     .system_place = SYSTEM_IN_USER_TURN},
    {"llama2",
     {"[INST] "},
     .turns = {{"", "\n"}, {"[INST] ", " [/INST]"}, {"", "</s>"}},
     .system_place = SYSTEM_IN_USER_TURN},
    {"mistral-v3-tekken",
     {"[INST]"},
     .turns = {{"", "\n\n"}, {"[INST]", "[/INST]"}, {"", "</s>"}},
     .system_place = SYSTEM_IN_USER_TURN},
    {"vicuna",
     {"USER: ", "ASSISTANT: "},
     .turns = {{"", "\n\n"}, {"USER: ", "\n"}, {"ASSISTANT: ", "</s>\n"}},
     .reply = "ASSISTANT:"},
};

static const struct layout *find_layout(const char *text) {
    for (const struct layout *layout = layouts; layout < layouts + GGML_COUNTOF(layouts); layout++) {
        const char *const *signs = layout->signs;
        if (strcmp(text, layout->name) == 0 || (strstr(text, signs[0]) && (!signs[1] || strstr(text, signs[1])))) {
            return layout;
        }
    }
    ggml_set_error(GGML_ERROR_UNSUPPORTED, "the chat template is not one of the built-in formats");
    return NULL;
}

static struct turn turn_of(const struct layout *layout, const char *role) {
    static const char *const names[N_ROLES] = {"system", "user", "assistant"};
    for (size_t i = 0; i < N_ROLES; i++) {
        if (layout->turns[i].open && strcmp(role, names[i]) == 0) return layout->turns[i];
    }
    return layout->any.open ? layout->any : layout->turns[USER];
}

/* Counts every byte, and keeps those that fit. */
struct writer {
    char *buffer;
    size_t capacity, size;
};

static void put_bytes(struct writer *out, const char *bytes, size_t size) {
    if (out->size < out->capacity) memcpy(out->buffer + out->size, bytes, GGML_MIN(size, out->capacity - out->size));
    out->size += size;
}

static void put(struct writer *out, const char *text) { put_bytes(out, text, strlen(text)); }

static void put_opening(struct writer *out, const struct layout *layout, const char *role) {
    const char *open = turn_of(layout, role).open;
    if (!open) return;
    const size_t before_role = strcspn(open, "@");
    put_bytes(out, open, before_role);
    if (!open[before_role]) return;
    put(out, role);
    put(out, open + before_role + 1);
}

static void put_content(struct writer *out, const char *content, bool trims) {
    static const char spaces[] = " \t\n\r\f\v";
    if (trims) content += strspn(content, spaces);
    size_t size = strlen(content);
    while (trims && size && strchr(spaces, content[size - 1])) size--;
    put_bytes(out, content, size);
}

static void put_messages(struct writer *out, const struct layout *layout, const llama_chat_message *chat,
                         size_t count) {
    bool in_user_turn = false;
    for (const llama_chat_message *message = chat; message < chat + count; message++) {
        const bool joins = layout->system_place == SYSTEM_IN_USER_TURN && strcmp(message->role, "system") == 0;
        const bool is_reply = strcmp(message->role, "assistant") == 0;
        if (joins && !in_user_turn) put_opening(out, layout, "user");
        if (is_reply && in_user_turn) put(out, turn_of(layout, "user").close);
        if (joins || is_reply || !in_user_turn) put_opening(out, layout, message->role);
        put_content(out, message->content, layout->trims);
        put(out, turn_of(layout, message->role).close);
        in_user_turn = joins;
    }
    if (in_user_turn) put(out, turn_of(layout, "user").close);
}

static bool check_messages(const llama_chat_message *chat, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (chat && chat[i].role && chat[i].content) continue;
        return ggml_set_error(GGML_ERROR_INVALID, "message %zu needs a role and content", i);
    }
    return true;
}

int32_t llama_chat_apply_template(const char *tmpl, const struct llama_chat_message *chat, size_t n_msg, bool add_ass,
                                  char *buf, int32_t length) {
    const struct layout *layout = find_layout(tmpl ? tmpl : "chatml");
    if (!layout || !check_messages(chat, n_msg)) return -1;
    struct writer out = {.buffer = buf, .capacity = buf && length > 0 ? (size_t)length : 0};
    if (layout->start) put(&out, layout->start);
    if (n_msg) put_messages(&out, layout, chat, n_msg);
    if (add_ass && layout->reply) put(&out, layout->reply);
    if (add_ass && !layout->reply) put_opening(&out, layout, "assistant");
    if (out.size < out.capacity) out.buffer[out.size] = '\0';
    if (out.size <= INT32_MAX) return (int32_t)out.size;
    ggml_set_error(GGML_ERROR_LIMIT, "the prompt is over the limit of 2 GiB");
    return -1;
}

int32_t llama_chat_builtin_templates(const char **output, size_t len) {
    for (size_t i = 0; output && i < GGML_MIN(len, GGML_COUNTOF(layouts)); i++) output[i] = layouts[i].name;
    return GGML_COUNTOF(layouts);
}
