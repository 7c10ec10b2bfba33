/* Prompts for the common chat formats, without a Jinja interpreter. */
#ifndef LLAMA_CHAT_H
#define LLAMA_CHAT_H

#include "base.h"

GGML_BEGIN_DECLS

typedef struct llama_chat_message {
    const char *role;
    const char *content;
} llama_chat_message;

/* Writes the prompt for `chat`, without BOS, ending with the opening of the assistant's turn if `add_ass` is set.
 * `tmpl` is a built-in name, or a Jinja source whose markers reveal one; NULL means "chatml".
 * Returns the size of the whole prompt, of which at most `length` bytes are written, with a NUL if there is room.
 * Returns -1 for an unknown format. */
LLAMA_API int32_t llama_chat_apply_template(const char *tmpl, const struct llama_chat_message *chat, size_t n_msg,
                                            bool add_ass, char *buf, int32_t length);

/* Writes up to `len` of the built-in names, and returns how many there are. */
LLAMA_API int32_t llama_chat_builtin_templates(const char **output, size_t len);

GGML_END_DECLS

#endif
