#include "report.h"

#include <string.h>

#include "ggml.h"

enum { SETTING_WIDTH = 8, TEXT_SIZE = 64 };
#define JSON_STYLE JSON_REAL_PRECISION(9)

static const char *string_of(const json_t *result, const char *field) {
    return json_string_value(json_object_get(result, field));
}

static double number_of(const json_t *result, const char *field) {
    return json_number_value(json_object_get(result, field));
}

static void print_csv_text(const char *text) {
    /* A spreadsheet would run such a name as a formula. */
    if (*text && strchr("=+-@\t\r", *text)) putchar('\'');
    for (; *text; text++) {
        if (*text == '"') putchar('"');
        putchar(*text);
    }
}

static void print_csv_line(json_t *result, bool header) {
    const char *field, *separator = "";
    json_t *value;
    json_object_foreach(result, field, value) {
        if (json_is_array(value)) continue;
        printf("%s%s", separator, header ? field : "\"");
        separator = ",";
        if (header) continue;
        if (json_is_string(value)) print_csv_text(json_string_value(value));
        if (json_is_real(value)) printf("%f", json_real_value(value));
        if (json_is_integer(value)) printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
        if (json_is_boolean(value)) printf("%d", json_is_true(value));
        putchar('"');
    }
    putchar('\n');
}

static int width_of(const char *setting) { return GGML_MAX((int)strlen(setting), SETTING_WIDTH); }

static void print_markdown_header(const struct report *report) {
    printf("| %-26s | %10s | %9s | %-7s | %7s |", "model", "size", "params", "backend", "threads");
    for (size_t i = 0; i < report->n_settings; i++) printf(" %*s |", SETTING_WIDTH, report->settings[i]);
    printf(" %19s | %18s |\n", "test", "t/s");
    printf("| -------------------------- | ---------: | --------: | ------- | ------: |");
    for (size_t i = 0; i < report->n_settings; i++)
        printf(" %.*s: |", width_of(report->settings[i]) - 1, "------------------------");
    printf(" ------------------: | -----------------: |\n");
}

/* As in "pp512", "tg128 @ d4096" or "pp512+tg128". */
static void name_test(const json_t *result, char name[TEXT_SIZE]) {
    const int n_prompt = (int)number_of(result, "n_prompt"), n_gen = (int)number_of(result, "n_gen");
    const int n_depth = (int)number_of(result, "n_depth");
    int size = 0;
    if (n_prompt) size += snprintf(name, TEXT_SIZE, "pp%d%s", n_prompt, n_gen ? "+" : "");
    if (n_gen) size += snprintf(name + size, TEXT_SIZE - size, "tg%d", n_gen);
    if (n_depth) snprintf(name + size, TEXT_SIZE - size, " @ d%d", n_depth);
}

static void print_markdown_setting(const json_t *value, int width) {
    const char *text = json_string_value(value);
    if (!text) {
        printf(" %*.0f |", width, json_is_true(value) ? 1 : json_number_value(value));
        return;
    }
    printf(" %*s", GGML_MAX(width - (int)strlen(text), 0), "");
    for (; *text; text++) printf(*text == '|' ? "\\%c" : "%c", *text); /* a pattern may have bars */
    printf(" |");
}

static void print_markdown_row(const struct report *report, const json_t *result) {
    const double mebibytes = number_of(result, "model_size") / 1024 / 1024;
    const double millions = number_of(result, "model_n_params") / 1e6;
    printf("| %-26s | %6.2f %s | %7.2f %s | %-7s | %7.0f |", string_of(result, "model_type"),
           mebibytes < 1000 ? mebibytes : mebibytes / 1024, mebibytes < 1000 ? "MiB" : "GiB",
           millions < 1000 ? millions : millions / 1000, millions < 1000 ? "M" : "B", string_of(result, "backends"),
           number_of(result, "n_threads"));
    for (size_t i = 0; i < report->n_settings; i++) {
        print_markdown_setting(json_object_get(result, report->settings[i]), width_of(report->settings[i]));
    }
    char test[TEXT_SIZE] = "", speed[TEXT_SIZE];
    name_test(result, test);
    snprintf(speed, sizeof speed, "%.2f ± %.2f", number_of(result, "avg_ts"), number_of(result, "stddev_ts"));
    printf(" %19s | %19s |\n", test, speed); /* ± takes two bytes */
}

void report_add(struct report *report, json_t *result) {
    const bool first = report->n_rows++ == 0;
    switch (report->format) {
    case REPORT_MARKDOWN:
        if (first) print_markdown_header(report);
        print_markdown_row(report, result);
        break;
    case REPORT_JSON:
        fputs(first ? "[\n" : ",\n", stdout);
        json_dumpf(result, stdout, JSON_STYLE | JSON_INDENT(2));
        break;
    case REPORT_JSON_LINES:
        json_dumpf(result, stdout, JSON_STYLE);
        putchar('\n');
        break;
    case REPORT_CSV:
        if (first) print_csv_line(result, true);
        print_csv_line(result, false);
        break;
    }
    fflush(stdout);
}

void report_end(const struct report *report) {
    if (report->format == REPORT_JSON && report->n_rows) puts("\n]");
}
