#include "target.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const struct target *const targets[] = {
    &model_target,  &checkpoint_target, &tokenizer_target, &state_target,  &text_target,
    &jinja_target,  &reply_target,      &grammar_target,   &schema_target, &request_target,
#ifdef GGML_HAS_RPC
    &remote_target,
#endif
    NULL,
};

bool target_run(const struct target *target, const void *data, size_t size) {
    char *copy = ggml_heap_copy(data, size);
    assert_ok(copy);
    const bool accepted = target->run(copy, size);
    free(copy);
    return accepted;
}

void seed_printf(seed_sink *sink, const char *format, ...) {
    char *text = NULL;
    va_list args;
    va_start(args, format);
    const int size = vasprintf(&text, format, args);
    va_end(args);
    assert_ok(size >= 0);
    sink(text, size);
    free(text);
}

void seed_json(seed_sink *sink, const char *text) {
    char *json = ggml_heap_strdup(text);
    for (char *mark = json; (mark = strchr(mark, '\''));) *mark = '"';
    sink(json, strlen(json));
    free(json);
}

void for_each_file(const char *pattern, void (*visit)(const char *path, seed_sink *sink), seed_sink *sink) {
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) visit(found.gl_pathv[i], sink);
    globfree(&found);
}

void write_padded(const char *path, const void *data, size_t size, size_t n_zeros) {
    unlink(path); /* replacing a file's contents would make the file system flush them */
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0 ||
        truncate(path, (off_t)(size + n_zeros)) != 0)
        test_fail("cannot write %s", path);
}

json_t *fixture_json(const char *name) {
    char path[1024];
    snprintf(path, sizeof path, "%s/%s", TEST_FIXTURE_DIR, name);
    json_t *value = json_load_file(path, JSON_ALLOW_NUL, NULL);
    if (!value) test_fail("cannot parse %s", path);
    return value;
}
