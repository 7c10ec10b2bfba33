/* The life of a context, and its properties. */
#include <stdlib.h>

#include "gguf/store.h"

struct gguf_context *gguf_init_empty(void) {
    struct gguf_context *ctx = ggml_heap_alloc(1, sizeof *ctx);
    if (ctx) *ctx = (struct gguf_context){.version = GGUF_VERSION, .alignment = GGUF_DEFAULT_ALIGNMENT};
    return ctx;
}

void gguf_value_free(struct gguf_value *value) {
    free(value->bytes);
    free(value->starts);
}

void gguf_free(struct gguf_context *ctx) {
    if (!ctx) return;
    for (size_t i = 0; i < ctx->entries.count; i++) gguf_value_free(&gguf_entry_at(ctx, i)->value);
    named_list_free(&ctx->entries);
    named_list_free(&ctx->tensors);
    free(ctx);
}

uint32_t gguf_get_version(const struct gguf_context *ctx) { return ctx ? ctx->version : 0; }
size_t gguf_get_alignment(const struct gguf_context *ctx) { return ctx ? ctx->alignment : 0; }
size_t gguf_get_data_offset(const struct gguf_context *ctx) { return ctx ? ctx->data_offset : 0; }

void gguf_mark_failed(struct gguf_context *ctx, const char *kind, const char *name) {
    ggml_prefix_error("%s '%.100s'", kind, name ? name : "");
    if (ctx->first_error.kind == GGML_ERROR_NONE) ctx->first_error = *ggml_last_error();
}

bool gguf_check(const struct gguf_context *ctx) {
    if (!ctx) return ggml_set_error(GGML_ERROR_INVALID, "the GGUF context is NULL");
    if (ctx->first_error.kind == GGML_ERROR_NONE) return true;
    return ggml_set_error(ctx->first_error.kind, "%s", ctx->first_error.message);
}
