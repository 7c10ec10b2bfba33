/* The end of a record where layers hold only their windows: the tokens' ids, a token_range, and that range's keys and
 * values in those layers. `scratch` has room for a group of them. */
#pragma once

#include "state/format.h"

size_t window_part_size(const struct llama_memory_i *memory, const struct state_record *record,
                        struct token_range range);
bool window_part_write(struct state_sink *sink, struct llama_memory_i *memory, const struct state_record *record,
                       void *scratch);

/* The size of the part at `bytes`, of which `available` may be read, or 0 if it is malformed. */
size_t window_part_check(const struct llama_memory_i *memory, const struct state_record *record, const uint8_t *bytes,
                         size_t available);

/* For a sequence that has its tokens again. */
bool window_part_restore(struct llama_memory_i *memory, const struct state_record *record, const uint8_t *bytes,
                         void *scratch);
