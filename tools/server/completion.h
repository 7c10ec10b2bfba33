/* A request for generated text, from its prompts to its response. Each API brings a dialect that spells the response.
 */
#pragma once

#include "call.h"
#include "chat/constraint.h"
#include "chat/parser.h"
#include "settings.h"

enum { ID_SIZE = 24, CALL_ID_SIZE = 9 /* the only length that Mistral's templates take */ };

enum block_kind { BLOCK_NONE, BLOCK_REASONING, BLOCK_TEXT, BLOCK_CALL };

/* A run of one kind in a reply. */
struct block {
    enum block_kind kind;
    size_t index;
    const char *text; /* all of it so far; of a call, its arguments */
    size_t size;
    const char *name; /* of the tool */
    char call_id[CALL_ID_SIZE + 1];
};

struct choice {
    size_t index;
    const struct generation_output *output;
    struct chat_parser *parser; /* NULL for raw text */
    size_t n_parsed;
    size_t n_reasoning_sent, n_text_sent, n_calls_sent, n_tokens_sent;
    struct block block; /* the open one, in a stream */
    size_t n_blocks;
    bool has_ended;
};

struct completion;

/* All but `whole` append the events of a stream to completion->out, and are optional. */
struct dialect {
    enum error_style errors;
    json_t *(*whole)(struct completion *completion);
    bool (*begin)(struct completion *completion);
    bool (*open_block)(struct completion *completion, struct choice *choice);
    bool (*grow_block)(struct completion *completion, struct choice *choice, const char *text, size_t size);
    bool (*close_block)(struct completion *completion, struct choice *choice);
    bool (*end_choice)(struct completion *completion, struct choice *choice);
    bool (*end)(struct completion *completion);
};

struct completion {
    struct server *server;
    const struct dialect *dialect;
    json_t *body;
    struct settings settings;
    char id[ID_SIZE + 1];
    time_t created;

    struct tokens *prompts;
    size_t n_prompts;
    struct chat_prompt chat; /* its format is NULL for raw text */
    const json_t *tools;
    struct chat_constraint constraint;
    bool was_truncated;

    struct order *order;
    struct choice *choices; /* settings.n_choices for each prompt in turn */
    size_t n_choices, n_ended;
    struct text *out;
    int n_events;
};

/* Reads the shared settings from `body`, which it takes over and which may be the NULL of a failure. */
struct completion *completion_create(const struct call *call, const struct dialect *dialect, json_t *body);
void completion_free(struct completion *completion);

/* Generates and answers, if `is_ready`. It takes over the completion, which may be NULL. */
bool completion_run(struct completion *completion, struct call *call, bool is_ready);

/* Writes ID_SIZE random letters and digits. */
bool draw_id(char *id);

/* Takes in what was generated since the last call and, in a stream, sends it. */
bool choice_advance(struct completion *completion, struct choice *choice);

/* The reply's reasoning, text and calls in turn, as far as it has them. Returns false past the last. */
bool choice_block(const struct completion *completion, const struct choice *choice, size_t index, struct block *block);

static inline bool choice_is_cut_short(const struct choice *choice) {
    return choice->output->state == GENERATION_MAX_TOKENS || choice->output->state == GENERATION_CONTEXT_FULL;
}

static inline bool choice_calls_tools(const struct choice *choice) {
    return choice->parser && chat_parser_reply(choice->parser)->n_calls;
}
