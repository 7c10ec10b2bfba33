/* One reply of a completion: parsing it as it grows, and cutting it into blocks. */
#include <openssl/rand.h>
#include <string.h>

#include "completion.h"

static const char id_letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
enum { N_ID_LETTERS = sizeof id_letters - 1 };

bool draw_id(char *id) {
    if (RAND_bytes((unsigned char *)id, ID_SIZE) != 1) return ggml_set_error(GGML_ERROR_IO, "no random numbers");
    for (size_t i = 0; i < ID_SIZE; i++) id[i] = id_letters[(unsigned char)id[i] % N_ID_LETTERS];
    return true;
}

static struct chat_reply reply_of(const struct choice *choice) {
    return choice->parser ? *chat_parser_reply(choice->parser) : (struct chat_reply){.content = choice->output->text};
}

/* A call's id is the completion's, counted on by its place. */
static struct block call_block(const struct completion *completion, const struct choice *choice, size_t index) {
    const struct chat_tool_call *call = &reply_of(choice).calls[index];
    struct block block = {BLOCK_CALL, .text = call->arguments, .size = strlen(call->arguments), .name = call->name};
    for (size_t i = 0, place = index * completion->n_choices + choice->index; i < CALL_ID_SIZE; i++) {
        block.call_id[i] = id_letters[(strchr(id_letters, completion->id[i]) - id_letters + place) % N_ID_LETTERS];
        place /= N_ID_LETTERS;
    }
    return block;
}

bool choice_block(const struct completion *completion, const struct choice *choice, size_t index, struct block *block) {
    const struct chat_reply reply = reply_of(choice);
    const size_t first_text = reply.reasoning.size > 0, first_call = first_text + (reply.content.size > 0);
    if (index >= first_call + reply.n_calls) return false;
    const struct text *text = index < first_text ? &reply.reasoning : &reply.content;
    *block = index >= first_call ? call_block(completion, choice, index - first_call)
                                 : (struct block){index < first_text ? BLOCK_REASONING : BLOCK_TEXT, .text = text->data,
                                                  .size = text->size};
    block->index = index;
    return true;
}

static bool close_block(struct completion *completion, struct choice *choice) {
    const struct dialect *dialect = completion->dialect;
    const bool ok =
        choice->block.kind == BLOCK_NONE || !dialect->close_block || dialect->close_block(completion, choice);
    choice->block.kind = BLOCK_NONE;
    return ok;
}

static bool open_block(struct completion *completion, struct choice *choice, struct block block) {
    if (!close_block(completion, choice)) return false;
    choice->block = block;
    choice->block.index = choice->n_blocks++;
    return !completion->dialect->open_block || completion->dialect->open_block(completion, choice);
}

static bool stream_text(struct completion *completion, struct choice *choice, enum block_kind kind,
                        const struct text *text, size_t *n_sent) {
    const size_t start = *n_sent, size = text->size - start;
    if (!size) return true;
    if (choice->block.kind != kind && !open_block(completion, choice, (struct block){.kind = kind})) return false;
    *n_sent = text->size;
    choice->block.size += size;
    return completion->dialect->grow_block(completion, choice, text->data + start, size);
}

/* Texts move when they grow. */
static void locate_open_block(struct choice *choice, const struct chat_reply *reply) {
    struct block *block = &choice->block;
    if (block->kind == BLOCK_REASONING) block->text = reply->reasoning.data + choice->n_reasoning_sent - block->size;
    if (block->kind == BLOCK_TEXT) block->text = reply->content.data + choice->n_text_sent - block->size;
}

static bool stream_news(struct completion *completion, struct choice *choice) {
    const struct dialect *dialect = completion->dialect;
    const struct chat_reply reply = reply_of(choice);
    locate_open_block(choice, &reply);
    bool ok = stream_text(completion, choice, BLOCK_REASONING, &reply.reasoning, &choice->n_reasoning_sent);
    locate_open_block(choice, &reply);
    ok = ok && stream_text(completion, choice, BLOCK_TEXT, &reply.content, &choice->n_text_sent);
    locate_open_block(choice, &reply);
    for (; ok && choice->n_calls_sent < reply.n_calls; choice->n_calls_sent++) {
        ok = open_block(completion, choice, call_block(completion, choice, choice->n_calls_sent)) &&
             dialect->grow_block(completion, choice, choice->block.text, choice->block.size);
    }
    return ok && (!choice->has_ended || (close_block(completion, choice) &&
                                         (!dialect->end_choice || dialect->end_choice(completion, choice))));
}

static bool take_news(struct completion *completion, struct choice *choice) {
    const struct generation_output *output = choice->output;
    if (output->state == GENERATION_FAILED) return ggml_set_error(output->error.kind, "%s", output->error.message);
    if (output->state == GENERATION_CANCELLED) return ggml_set_error(GGML_ERROR_CANCELLED, "the reply was cancelled");
    const size_t start = choice->n_parsed;
    choice->n_parsed = output->text.size;
    choice->has_ended = output->state != GENERATION_UNFINISHED;
    completion->n_ended += choice->has_ended;
    return !choice->parser ||
           (chat_parser_feed(choice->parser, text_string(&output->text) + start, output->text.size - start) &&
            (!choice->has_ended || chat_parser_finish(choice->parser)));
}

bool choice_advance(struct completion *completion, struct choice *choice) {
    return take_news(completion, choice) && (!completion->out || stream_news(completion, choice));
}
