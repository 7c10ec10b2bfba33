/* GPT-2's alphabet, in which byte-level vocabularies spell each byte as one visible character. */
#pragma once

#include "vocab/token_table.h"

enum { N_ALPHABET_CODES = 0x144, NOT_IN_ALPHABET = -1 };

struct byte_alphabet {
    struct byte_letter {
        char utf8[MAX_CHAR_SIZE - 1];
        uint8_t size; /* 0 if the vocabulary lacks the letter: its byte is then left out, as `tokenizers` does */
    } letters[N_BYTE_VALUES];
    int16_t bytes[N_ALPHABET_CODES];
};

void byte_alphabet_init(struct byte_alphabet *alphabet, const struct token_table *tokens);

/* Writes the bytes that `text` spells and returns their number. Text with other characters stands for itself. */
size_t byte_alphabet_decode(const struct byte_alphabet *alphabet, struct vocab_bytes text, char *out);
