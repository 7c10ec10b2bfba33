/* Embeddings and reranking. */
#include <openssl/evp.h>
#include <stdlib.h>

#include "embedding/embed.h"
#include "embedding/inputs.h"
#include "fields.h"
#include "prompts.h"
#include "routes.h"

struct batch {
    struct tokens *inputs;
    size_t count;
    json_int_t n_tokens;
    struct embeddings embeddings;
};

static bool batch_init(struct batch *batch, size_t count) {
    if (count > MAX_PROMPTS) return ggml_set_error(GGML_ERROR_LIMIT, "there are more than %d inputs", MAX_PROMPTS);
    batch->inputs = ggml_heap_alloc(count, sizeof *batch->inputs);
    batch->count = batch->inputs ? count : 0;
    return batch->inputs;
}

static void batch_free(struct batch *batch) {
    for (size_t i = 0; i < batch->count; i++) tokens_free(&batch->inputs[i]);
    free(batch->inputs);
    free(batch->embeddings.values);
}

static bool batch_run(struct batch *batch, const struct call *call) {
    static pthread_mutex_t context_mutex = PTHREAD_MUTEX_INITIALIZER;
    struct server *server = call->server;
    struct adapter_scales scales;
    if (!adapters_read_scales(&server->adapters, json_member(call->body, "lora"), &scales)) return false;
    for (size_t i = 0; i < batch->count; i++) batch->n_tokens += (json_int_t)batch->inputs[i].size;
    pthread_mutex_lock(&context_mutex);
    const bool ok = adapters_select(&server->embedding, &scales, NULL) &&
                    embed_all(server->embedding.ctx, batch->inputs, batch->count, &batch->embeddings);
    pthread_mutex_unlock(&context_mutex);
    return ok;
}

static json_t *envelope(const struct call *call, const struct batch *batch, const char *key, json_t *results) {
    return json_pack("{s:s, s:O, s:{s:I, s:I}, s:o}", "object", "list", "model", call->server->name, "usage",
                     "prompt_tokens", batch->n_tokens, "total_tokens", batch->n_tokens, key, results);
}

static enum llama_pooling_type pooling_of(const struct call *call) {
    const struct llama_context *ctx = call->server->embedding.ctx;
    return ctx ? llama_pooling_type(ctx) : LLAMA_POOLING_TYPE_UNSPECIFIED;
}

static struct text_view view_of(const json_t *string) {
    return (struct text_view){json_string_value(string), json_string_length(string)};
}

static bool embed(struct batch *batch, const struct call *call) {
    const struct server *server = call->server;
    if (!server->embedding.ctx || pooling_of(call) == LLAMA_POOLING_TYPE_RANK) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "this server gives no embeddings; see --embeddings");
    }
    const char *key = json_member(call->body, "content") ? "content" : "input";
    const json_t *value = json_member(call->body, key);
    const bool is_list = prompt_is_list(value);
    bool ok = field_require(call->body, key) && batch_init(batch, is_list ? json_array_size(value) : 1);
    for (size_t i = 0; ok && i < batch->count; i++) {
        const json_t *input = is_list ? json_array_get(value, i) : value;
        ok = (json_is_string(input) ? embedding_text_tokens(server->model, view_of(input), &batch->inputs[i])
                                    : prompt_read(&batch->inputs[i], server->vocab, input, true, false)) ||
             ggml_prefix_error("%s", key);
    }
    return ok && batch_run(batch, call);
}

static json_t *as_numbers(const float *row, size_t width) {
    json_t *numbers = json_array();
    bool ok = true;
    for (size_t i = 0; ok && i < width; i++) ok = json_push(numbers, json_float(row[i]));
    return json_keep_if(ok, numbers);
}

static json_t *as_base64(const float *row, size_t width) {
    unsigned char *text = ggml_heap_alloc(GGML_CEIL_DIV(width * sizeof *row, 3) + 1, 4);
    if (text) EVP_EncodeBlock(text, (const unsigned char *)row, (int)(width * sizeof *row));
    json_t *string = json_string((const char *)text);
    free(text);
    return string;
}

bool route_openai_embeddings(struct call *call) {
    const bool is_packed = json_member_is(call->body, "encoding_format", "base64");
    if (!is_packed && json_member(call->body, "encoding_format") &&
        !json_member_is(call->body, "encoding_format", "float")) {
        return field_refuse("encoding_format", "float or base64");
    }
    if (pooling_of(call) == LLAMA_POOLING_TYPE_NONE) {
        return ggml_set_error(GGML_ERROR_INVALID, "this route needs one vector for each text; see --pooling");
    }
    struct batch batch = {0};
    json_t *results = json_array();
    int32_t width = llama_model_n_embd_out(call->server->model), order = 2;
    bool ok = field_int(call->body, "dimensions", 1, width, &width) &&
              field_int(call->body, "embd_normalize", -1, INT32_MAX, &order) && embed(&batch, call);
    for (size_t i = 0; ok && i < batch.count; i++) {
        float *row = batch.embeddings.values + i * batch.embeddings.width;
        embedding_normalise(row, width, order);
        ok = json_push(results, json_pack("{s:s, s:i, s:o}", "object", "embedding", "index", (int)i, "embedding",
                                          is_packed ? as_base64(row, width) : as_numbers(row, width)));
    }
    ok = call_reply(call, envelope(call, &batch, "data", json_keep_if(ok, results)));
    batch_free(&batch);
    return ok;
}

/* Each input has a list of vectors: one, or without pooling one for each token, which is not normalised. */
bool route_embeddings(struct call *call) {
    const bool pools = pooling_of(call) != LLAMA_POOLING_TYPE_NONE;
    struct batch batch = {0};
    json_t *results = json_array();
    int32_t order = 2;
    bool ok = field_int(call->body, "embd_normalize", -1, INT32_MAX, &order) && embed(&batch, call);
    float *row = batch.embeddings.values;
    for (size_t i = 0; ok && i < batch.count; i++) {
        json_t *rows = json_array();
        ok = json_push(results, json_pack("{s:i, s:o}", "index", (int)i, "embedding", rows));
        for (size_t n = pools ? 1 : batch.inputs[i].size; ok && n--; row += batch.embeddings.width) {
            if (pools) embedding_normalise(row, batch.embeddings.width, order);
            ok = json_push(rows, as_numbers(row, batch.embeddings.width));
        }
    }
    batch_free(&batch);
    return call_reply(call, json_keep_if(ok, results));
}

struct rank {
    int index;
    float score;
};

static int compare_ranks(const void *first, const void *second) {
    const struct rank *a = first, *b = second;
    return a->score != b->score ? (a->score < b->score ? 1 : -1) : a->index - b->index;
}

static json_t *best_first(const struct batch *batch, size_t count, const char *score_key) {
    struct rank *ranks = ggml_heap_alloc(batch->count, sizeof *ranks);
    if (!ranks) return NULL;
    for (size_t i = 0; i < batch->count; i++) {
        ranks[i] = (struct rank){(int)i, batch->embeddings.values[i * batch->embeddings.width]};
    }
    qsort(ranks, batch->count, sizeof *ranks, compare_ranks);
    json_t *results = json_array();
    bool ok = true;
    for (size_t i = 0; ok && i < GGML_MIN(count, batch->count); i++) {
        ok =
            json_push(results, json_pack("{s:i, s:o}", "index", ranks[i].index, score_key, json_float(ranks[i].score)));
    }
    free(ranks);
    return json_keep_if(ok, results);
}

/* "documents" asks for Jina's shape, and "texts" for that of Text Embeddings Inference. */
bool route_rerank(struct call *call) {
    if (pooling_of(call) != LLAMA_POOLING_TYPE_RANK) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "this server does not rank; see --reranking");
    }
    const bool is_bare = json_member(call->body, "texts");
    const char *key = is_bare ? "texts" : "documents";
    const json_t *query = json_member(call->body, "query"), *documents = json_member(call->body, key);
    int32_t n_best = INT32_MAX;
    struct batch batch = {0};
    bool ok = (json_is_string(query) || field_refuse("query", "a string")) &&
              (json_array_size(documents) || field_refuse(key, "an array of strings")) &&
              field_int(call->body, "top_n", 0, INT32_MAX, &n_best) && batch_init(&batch, json_array_size(documents));
    for (size_t i = 0; ok && i < batch.count; i++) {
        const json_t *document = json_array_get(documents, i);
        ok = (json_is_string(document) || field_refuse(key, "an array of strings")) &&
             embedding_pair_tokens(call->server->model, view_of(query), view_of(document), &batch.inputs[i]);
    }
    json_t *results =
        ok && batch_run(&batch, call) ? best_first(&batch, n_best, is_bare ? "score" : "relevance_score") : NULL;
    ok = call_reply(call, is_bare ? results : envelope(call, &batch, "results", results));
    batch_free(&batch);
    return ok;
}
