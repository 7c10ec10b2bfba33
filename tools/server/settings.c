#include "settings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fields.h"

#define NUMBER(name, member)                                                                                           \
    { name, FLAG_FIELD(struct sampling_options, member) }
static const struct number {
    const char *name;
    size_t offset;
    enum flag_kind kind;
} numbers[] = {
    NUMBER("temperature", temperature),
    NUMBER("dynatemp_range", dynatemp_range),
    NUMBER("dynatemp_exponent", dynatemp_exponent),
    NUMBER("top_k", top_k),
    NUMBER("top_p", top_p),
    NUMBER("min_p", min_p),
    NUMBER("typical_p", typical_p),
    NUMBER("top_n_sigma", top_n_sigma),
    NUMBER("xtc_probability", xtc_probability),
    NUMBER("xtc_threshold", xtc_threshold),
    NUMBER("min_keep", min_keep),
    NUMBER("repeat_last_n", repeat_last_n),
    NUMBER("repeat_penalty", repeat_penalty),
    NUMBER("presence_penalty", presence_penalty),
    NUMBER("frequency_penalty", frequency_penalty),
    NUMBER("dry_multiplier", dry_multiplier),
    NUMBER("dry_base", dry_base),
    NUMBER("dry_allowed_length", dry_allowed_length),
    NUMBER("dry_penalty_last_n", dry_penalty_last_n),
    NUMBER("mirostat", mirostat),
    NUMBER("mirostat_tau", mirostat_tau),
    NUMBER("mirostat_eta", mirostat_eta),
    NUMBER("adaptive_target", adaptive_target),
    NUMBER("adaptive_decay", adaptive_decay),
};

static bool read_numbers(struct sampling_options *sampling, const json_t *body) {
    for (const struct number *number = numbers; number < numbers + GGML_COUNTOF(numbers); number++) {
        void *member = (char *)sampling + number->offset;
        if (!(number->kind == FLAG_FLOAT ? field_float(body, number->name, member)
                                         : field_int(body, number->name, -1, INT32_MAX, member))) {
            return false;
        }
    }
    return true;
}

/* OpenAI's seeds have 64 bits. Only -1 and its unsigned spelling may ask for a fresh one. */
static bool read_seed(struct sampling_options *sampling, const json_t *body) {
    const json_t *value = json_member(body, "seed");
    if (!json_is_integer(value)) return !value || field_refuse("seed", "a whole number");
    const json_int_t seed = json_integer_value(value);
    sampling->seed =
        seed == -1 || seed == LLAMA_DEFAULT_SEED ? LLAMA_DEFAULT_SEED : (uint64_t)seed % LLAMA_DEFAULT_SEED;
    return true;
}

/* A string, or an array of them. */
static bool read_strings(const json_t *body, const char *key, const char **out, size_t max, size_t *count) {
    const json_t *value = json_member(body, key);
    if (!value) return true;
    *count = json_is_array(value) ? json_array_size(value) : 1;
    if (*count > max) return ggml_set_error(GGML_ERROR_LIMIT, "%s has more than %zu strings", key, max);
    for (size_t i = 0; i < *count; i++) {
        out[i] = json_c_string(json_is_array(value) ? json_array_get(value, i) : value);
        if (!out[i]) return field_refuse(key, "a string or an array of strings");
    }
    return true;
}

static bool read_samplers(struct settings *settings, const json_t *body) {
    struct sampling_options *sampling = &settings->sampling;
    const json_t *value = json_member(body, "samplers");
    if (!json_is_array(value)) return field_string(body, "samplers", &sampling->sampler_seq);
    const char *names[32] = {0};
    size_t count = 0;
    bool ok = read_strings(body, "samplers", names, GGML_COUNTOF(names), &count);
    for (size_t i = 0; ok && i < count; i++) ok = text_printf(&settings->sampler_names, "%s%s", i ? ";" : "", names[i]);
    sampling->samplers = text_string(&settings->sampler_names);
    sampling->sampler_seq = NULL;
    return ok;
}

static bool read_breakers(struct sampling_options *sampling, const json_t *body) {
    static const char key[] = "dry_sequence_breakers";
    return read_strings(body, key, sampling->dry_breakers, SAMPLING_MAX_DRY_BREAKERS, &sampling->n_dry_breakers) &&
           (!json_member(body, key) || sampling->n_dry_breakers || sampling_options_add_dry_breaker(sampling, "none"));
}

static bool add_bias(struct sampling_options *sampling, llama_token token, float bias) {
    if (!GGML_RESERVE(sampling->biases, sampling->biases_capacity, sampling->n_biases + 1)) return false;
    sampling->biases[sampling->n_biases++] = (llama_logit_bias){token, bias};
    return true;
}

/* The target is `text`, for each of its tokens, or else `id`. An amount of false bans it. */
static bool read_bias(struct sampling_options *sampling, const struct llama_vocab *vocab, const char *text,
                      long long id, const json_t *amount) {
    if ((!json_is_number(amount) && !json_is_false(amount)) ||
        (!text && (id < 0 || id >= llama_vocab_n_tokens(vocab)))) {
        return field_refuse("logit_bias", "pairs of a token of the vocabulary, or a text, and a number or false");
    }
    const float bias = json_is_false(amount) ? -INFINITY : (float)fmax(fmin(json_number_value(amount), 1e9), -1e9);
    if (!text) return add_bias(sampling, (llama_token)id, bias);
    struct tokens tokens = {0};
    bool ok = tokens_append_text(&tokens, vocab, text, strlen(text), false, false);
    for (size_t i = 0; ok && i < tokens.size; i++) ok = add_bias(sampling, tokens.data[i], bias);
    tokens_free(&tokens);
    return ok;
}

static bool read_biases(struct sampling_options *sampling, const struct llama_vocab *vocab, const json_t *body) {
    json_t *biases = json_member(body, "logit_bias"), *item;
    const char *key;
    size_t i;
    json_object_foreach(biases, key, item) {
        char *end;
        const long long id = strtoll(key, &end, 10);
        if (!read_bias(sampling, vocab, *end || end == key ? key : NULL, id, item)) return false;
    }
    json_array_foreach(biases, i, item) {
        const json_t *target = json_array_get(item, 0);
        const long long id = json_is_integer(target) ? json_integer_value(target) : -1;
        if (!read_bias(sampling, vocab, json_string_value(target), id, json_array_get(item, 1))) return false;
    }
    return !biases || json_is_object(biases) || json_is_array(biases) ||
           field_refuse("logit_bias", "an object or array");
}

static bool read_limits(struct settings *settings, const json_t *body, int32_t ceiling) {
    static const char *const keys[] = {"max_tokens", "max_output_tokens", "max_completion_tokens", "n_predict"};
    for (size_t i = 0; i < GGML_COUNTOF(keys); i++) {
        if (!field_int(body, keys[i], -1, INT32_MAX, &settings->max_tokens)) return false;
    }
    if (ceiling >= 0 && (settings->max_tokens < 0 || settings->max_tokens > ceiling)) settings->max_tokens = ceiling;
    settings->truncate = json_member_is(body, "truncation", "auto");
    return field_int(body, "n", 1, MAX_CHOICES, &settings->n_choices) &&
           field_int(body, "n_cmpl", 1, MAX_CHOICES, &settings->n_choices) &&
           field_int(body, "n_keep", -1, INT32_MAX, &settings->n_keep) &&
           field_bool(body, "truncate", &settings->truncate) &&
           read_strings(body, "stop", settings->stops, MAX_STOPS, &settings->n_stops);
}

static bool read_response_format(struct settings *settings, const json_t *body) {
    const json_t *format = NULL;
    if (!field_object(body, "response_format", &format)) return false;
    if (!format || json_member_is(format, "type", "text")) return true;
    const json_t *wrapper = json_member(format, "json_schema");
    settings->schema = json_member(wrapper ? wrapper : format, "schema");
    if (json_member_is(format, "type", "json_schema")) {
        return settings->schema || field_refuse("response_format.json_schema.schema", "given");
    }
    if (!settings->schema) settings->schema = settings->any_object = json_pack("{s:s}", "type", "object");
    return json_member_is(format, "type", "json_object") ||
           field_refuse("response_format.type", "text, json_object or json_schema");
}

/* A request's constraint replaces that of the flags. */
static bool read_constraint(struct settings *settings, const json_t *body) {
    const char *grammar = "";
    settings->schema = json_member(body, "json_schema");
    if (!field_string(body, "grammar", &grammar) || !read_response_format(settings, body)) return false;
    if (*grammar) settings_constrain(settings, grammar);
    return !*grammar || !settings->schema || ggml_set_error(GGML_ERROR_INVALID, "give a grammar or a schema, not both");
}

void settings_constrain(struct settings *settings, const char *grammar) {
    struct sampling_options *sampling = &settings->sampling;
    sampling->grammar = grammar;
    sampling->grammar_file = sampling->json_schema = sampling->json_schema_file = NULL;
}

bool settings_read(struct settings *settings, struct server *server, const json_t *body) {
    const struct server_options *options = server->options;
    const struct sampling_options *defaults = &options->sampling.options;
    *settings = (struct settings){.sampling = *defaults,
                                  .max_tokens = -1,
                                  .n_keep = options->n_keep,
                                  .n_choices = 1,
                                  .n_top = -1,
                                  .slot = -1,
                                  .reuses = true};
    struct sampling_options *sampling = &settings->sampling;
    sampling->biases_capacity = sampling->n_biases;
    sampling->biases =
        sampling->n_biases ? ggml_heap_copy(defaults->biases, defaults->n_biases * sizeof *defaults->biases) : NULL;
    return (sampling->biases || !sampling->n_biases) && read_numbers(sampling, body) && read_seed(sampling, body) &&
           field_bool(body, "ignore_eos", &sampling->ignore_eos) && read_samplers(settings, body) &&
           read_breakers(sampling, body) && read_biases(sampling, server->vocab, body) &&
           sampling_options_check(sampling) && read_limits(settings, body, options->max_tokens) &&
           read_constraint(settings, body) && field_bool(body, "stream", &settings->stream) &&
           field_bool(body, "cache_prompt", &settings->reuses) &&
           field_int(body, "id_slot", -1, options->n_parallel - 1, &settings->slot) &&
           adapters_read_scales(&server->adapters, json_member(body, "lora"), &settings->scales);
}

void settings_free(struct settings *settings) {
    sampling_options_free(&settings->sampling);
    text_free(&settings->sampler_names);
    json_decref(settings->any_object);
}

json_t *settings_describe(const struct settings *settings) {
    const struct sampling_options *sampling = &settings->sampling;
    json_t *stops = json_array(), *names = json_array();
    json_t *described =
        json_pack("{s:I, s:i, s:i, s:i, s:b, s:b, s:o, s:o}", "seed", (json_int_t)sampling->seed, "n_predict",
                  settings->max_tokens, "max_tokens", settings->max_tokens, "n_keep", settings->n_keep, "ignore_eos",
                  sampling->ignore_eos, "stream", settings->stream, "stop", stops, "samplers", names);
    bool ok = described;
    for (size_t i = 0; ok && i < settings->n_stops; i++) ok = json_push(stops, json_string(settings->stops[i]));
    for (const char *name = sampling->samplers; ok && *(name += strspn(name, ";")); name += strcspn(name, ";")) {
        ok = json_push(names, json_from_bytes(name, strcspn(name, ";")));
    }
    for (const struct number *number = numbers; ok && number < numbers + GGML_COUNTOF(numbers); number++) {
        const void *member = (const char *)sampling + number->offset;
        ok = json_put(described, number->name,
                      number->kind == FLAG_FLOAT ? json_float(*(const float *)member)
                                                 : json_integer(*(const int32_t *)member));
    }
    return json_keep_if(ok, described);
}
