/* States in files. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "state/format.h"

static bool system_ok(bool ok) {
    return ok || ggml_set_error(errno == ENOMEM ? GGML_ERROR_NO_MEMORY : GGML_ERROR_IO, "%s", strerror(errno));
}

static bool check_regular(const struct stat *status) {
    return S_ISREG(status->st_mode) || ggml_set_error(GGML_ERROR_IO, "not a regular file");
}

static bool write_then_rename(struct state_scope scope, const char *temporary, const char *path,
                              const llama_token *tokens, size_t n_tokens) {
    struct stat existing;
    if (stat(path, &existing) == 0 && !check_regular(&existing)) return false;
    FILE *file = fopen(temporary, "wbxe");
    if (!file) return system_ok(false);
    bool ok = state_write(scope, tokens, n_tokens, (struct state_sink){.file = file}) &&
              system_ok(fflush(file) == 0 && fsync(fileno(file)) == 0);
    const bool closed = fclose(file) == 0;
    ok = ok && system_ok(closed) && system_ok(rename(temporary, path) == 0);
    if (!ok) unlink(temporary);
    return ok;
}

static size_t save(struct state_scope scope, const char *path, const llama_token *tokens, size_t n_tokens) {
    if (!path || (n_tokens && !tokens)) return ggml_set_error(GGML_ERROR_INVALID, "the path or the tokens are NULL");
    if (!state_check_scope(scope)) return 0;
    char *temporary = ggml_heap_printf("%s.%d-%llx.part", path, (int)getpid(), (long long)ggml_time_us());
    const bool ok = temporary && write_then_rename(scope, temporary, path, tokens, n_tokens);
    free(temporary);
    return ok ? state_size(scope, n_tokens) : ggml_prefix_error("%s", path);
}

static size_t read_mapped(struct state_scope scope, int file, const struct state_tokens *tokens) {
    struct stat status;
    if (!system_ok(fstat(file, &status) == 0) || !check_regular(&status)) return 0;
    if (status.st_size == 0) return ggml_set_error(GGML_ERROR_INVALID, "the file is empty");
    void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (!system_ok(bytes != MAP_FAILED)) return 0;
    const size_t size = state_read(scope, bytes, status.st_size, tokens);
    munmap(bytes, status.st_size);
    return size;
}

static size_t load(struct state_scope scope, const char *path, struct state_tokens tokens) {
    if (!path || (tokens.capacity && !tokens.data))
        return ggml_set_error(GGML_ERROR_INVALID, "the path or the tokens are NULL");
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const size_t size = system_ok(file >= 0) ? read_mapped(scope, file, &tokens) : 0;
    if (file >= 0) close(file);
    return size ? size : ggml_prefix_error("%s", path);
}

bool llama_state_save_file(struct llama_context *ctx, const char *path_session, const llama_token *tokens,
                           size_t n_token_count) {
    return save((struct state_scope){ctx, true, 0}, path_session, tokens, n_token_count);
}

bool llama_state_load_file(struct llama_context *ctx, const char *path_session, llama_token *tokens_out,
                           size_t n_token_capacity, size_t *n_token_count_out) {
    return load((struct state_scope){ctx, true, 0}, path_session,
                (struct state_tokens){tokens_out, n_token_capacity, n_token_count_out});
}

size_t llama_state_seq_save_file(struct llama_context *ctx, const char *filepath, llama_seq_id seq_id,
                                 const llama_token *tokens, size_t n_token_count) {
    return save((struct state_scope){ctx, false, seq_id}, filepath, tokens, n_token_count);
}

size_t llama_state_seq_load_file(struct llama_context *ctx, const char *filepath, llama_seq_id dest_seq_id,
                                 llama_token *tokens_out, size_t n_token_capacity, size_t *n_token_count_out) {
    return load((struct state_scope){ctx, false, dest_seq_id}, filepath,
                (struct state_tokens){tokens_out, n_token_capacity, n_token_count_out});
}
