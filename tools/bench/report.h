/* Prints results to stdout as they arrive. A result is a JSON object with llama.cpp's field names. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

enum report_format { REPORT_MARKDOWN, REPORT_JSON, REPORT_JSON_LINES, REPORT_CSV };

enum { REPORT_MAX_SETTINGS = 13 };

struct report {
    enum report_format format;
    const char *settings[REPORT_MAX_SETTINGS]; /* further fields that get a Markdown column */
    size_t n_settings;
    size_t n_rows;
};

void report_add(struct report *report, json_t *result);
void report_end(const struct report *report);
