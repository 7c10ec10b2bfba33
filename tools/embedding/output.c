#include "output.h"

#include <math.h>

/* More would not fit a screen. */
enum { MAX_TEXT_SIMILARITIES = 16 };

static const float *row_at(const struct embeddings *embeddings, size_t row) {
    return embeddings->values + row * embeddings->width;
}

static void print_row(const struct embeddings *embeddings, size_t row, const char *separator) {
    for (size_t i = 0; i < embeddings->width; i++) {
        const float value = row_at(embeddings, row)[i];
        if (i > 0) fputs(separator, stdout);
        printf(isfinite(value) ? "%.7f" : "null", value);
    }
}

static void print_similarities(const struct embeddings *embeddings, size_t row, const char *separator) {
    for (size_t other = 0; other < embeddings->n_rows; other++) {
        printf("%s%5.2f", other ? separator : "",
               embedding_cosine(row_at(embeddings, row), row_at(embeddings, other), embeddings->width));
    }
}

static void print_scores(const struct llama_model *model, const struct embeddings *scores) {
    for (size_t row = 0; row < scores->n_rows; row++) {
        for (size_t i = 0; i < scores->width; i++) {
            const char *label = scores->width > 1 ? llama_model_cls_label(model, (uint32_t)i) : NULL;
            printf("rerank score %zu: %8.3f", row, row_at(scores, row)[i]);
            printf(label ? " [%s]\n" : "\n", label);
        }
    }
}

static void print_text(const struct embeddings *embeddings, bool is_pooled) {
    for (size_t row = 0; row < embeddings->n_rows; row++) {
        printf("embedding %zu: ", row);
        print_row(embeddings, row, " ");
        putchar('\n');
    }
    if (!is_pooled || embeddings->n_rows < 2 || embeddings->n_rows > MAX_TEXT_SIMILARITIES) return;
    puts("\ncosine similarity matrix:");
    for (size_t row = 0; row < embeddings->n_rows; row++) {
        print_similarities(embeddings, row, " ");
        putchar('\n');
    }
}

static void print_json(const struct embeddings *embeddings, bool with_similarity) {
    fputs("{\"object\": \"list\", \"data\": [", stdout);
    for (size_t row = 0; row < embeddings->n_rows; row++) {
        printf("%s\n  {\"object\": \"embedding\", \"index\": %zu, \"embedding\": [", row ? "," : "", row);
        print_row(embeddings, row, ",");
        fputs("]}", stdout);
    }
    if (with_similarity) fputs("\n], \"cosineSimilarity\": [", stdout);
    for (size_t row = 0; with_similarity && row < embeddings->n_rows; row++) {
        printf("%s\n  [", row ? "," : "");
        print_similarities(embeddings, row, ", ");
        putchar(']');
    }
    puts("\n]}");
}

static void print_rows(const struct embeddings *embeddings, bool as_array) {
    for (size_t row = 0; row < embeddings->n_rows; row++) {
        if (as_array) fputs(row ? ",[" : "[[", stdout);
        print_row(embeddings, row, as_array ? "," : " ");
        putchar(as_array ? ']' : '\n');
    }
    if (as_array) puts("]");
}

void print_embeddings(const struct llama_context *ctx, const struct embeddings *embeddings, enum output_format format) {
    const enum llama_pooling_type pooling = llama_pooling_type(ctx);
    if (format == FORMAT_ARRAY || format == FORMAT_RAW) {
        print_rows(embeddings, format == FORMAT_ARRAY);
    } else if (format != FORMAT_TEXT) {
        print_json(embeddings, format == FORMAT_JSON_WITH_SIMILARITY);
    } else if (pooling == LLAMA_POOLING_TYPE_RANK) {
        print_scores(llama_get_model(ctx), embeddings);
    } else {
        print_text(embeddings, pooling != LLAMA_POOLING_TYPE_NONE);
    }
}
