#include "options.h"

#include "embedding/flags.h"
#include "engine.h"
#include "flags/tool.h"

enum { DEFAULT_PORT = 8080, EDITOR_PORT = 8012 };

/* Editor plug-ins expect these models on this port. */
#define FIM_PRESET(function, repository, draft_repository)                                                             \
    static bool function(void *user_options, const char *value) {                                                      \
        struct server_options *options = user_options;                                                                 \
        (void)value;                                                                                                   \
        options->model.source.repo = "ggml-org/" repository "-Q8_0-GGUF";                                              \
        if (draft_repository) options->generator.draft.model.repo = (draft_repository);                                \
        if (options->http.port == DEFAULT_PORT) options->http.port = EDITOR_PORT;                                      \
        return true;                                                                                                   \
    }
#define SMALLEST_QWEN "ggml-org/Qwen2.5-Coder-0.5B-Q8_0-GGUF"
FIM_PRESET(use_qwen_1_5b, "Qwen2.5-Coder-1.5B", NULL)
FIM_PRESET(use_qwen_3b, "Qwen2.5-Coder-3B", NULL)
FIM_PRESET(use_qwen_7b, "Qwen2.5-Coder-7B", NULL)
FIM_PRESET(use_qwen_30b, "Qwen3-Coder-30B-A3B-Instruct", NULL)
FIM_PRESET(use_qwen_7b_drafted, "Qwen2.5-Coder-7B", SMALLEST_QWEN)
FIM_PRESET(use_qwen_14b_drafted, "Qwen2.5-Coder-14B", SMALLEST_QWEN)

#define FIELD(name) FLAG_FIELD(struct server_options, name)
static const struct flag network_flags[] = {
    {"--host", "ADDRESS", "where to listen", FIELD(http.host), .env = "LLAMA_ARG_HOST"},
    {"--port", "N", "the port; 0 takes a free one", FIELD(http.port), FLAG_RANGE(0, 65535), .env = "LLAMA_ARG_PORT"},
    {"--api-key", "KEY,...", "require one of these keys", FIELD(api_keys), .env = "LLAMA_API_KEY"},
    {"--api-key-file", "FILE", "the same, with a key on each line", FIELD(api_key_file)},
    {"--ssl-key-file", "FILE", "serve HTTPS with this private key, in PEM", FIELD(http.key_file),
     .env = "LLAMA_ARG_SSL_KEY_FILE"},
    {"--ssl-cert-file", "FILE", "and this certificate", FIELD(http.certificate_file), .env = "LLAMA_ARG_SSL_CERT_FILE"},
    {"--cors-origins", "ORIGIN,...", "let pages of these origins use the server; * is any", FIELD(cors_origins),
     .env = "LLAMA_ARG_CORS_ORIGINS"},
    {"-to --timeout", "SECONDS", "drop a client that neither sends nor reads for so long", FIELD(http.timeout),
     FLAG_RANGE(1, 1000000), .env = "LLAMA_ARG_TIMEOUT"},
    {"--webui --ui", NULL, "serve the chat page at /", FIELD(page), .negations = "--no-webui --no-ui",
     .env = "LLAMA_ARG_WEBUI"},
    {"--slots", NULL, "serve /slots", FIELD(slots), .negations = "--no-slots", .env = "LLAMA_ARG_ENDPOINT_SLOTS"},
    {"--metrics", NULL, "no effect: /metrics is always served", FLAG_IGNORED},
    {"--threads-http", "N", "no effect: each connection has a thread", FLAG_IGNORED},
};

static const struct flag serving_flags[] = {
    {"-a --alias", "NAME", "the model's name in replies (default: its file's or repository's)", FIELD(alias),
     .env = "LLAMA_ARG_ALIAS"},
    {"-np --parallel", "N", "most replies that are generated at once", FIELD(n_parallel), FLAG_RANGE(-1, MAX_SLOTS),
     .env = "LLAMA_ARG_N_PARALLEL"},
    {"--max-queue", "N", "most replies that wait beyond those; further requests get 503", FIELD(max_queue),
     FLAG_AT_LEAST(0), .env = "LLAMA_ARG_MAX_QUEUE"},
    {"-n --predict --n-predict", "N", "most tokens in any reply; -1 is no limit", FIELD(max_tokens), FLAG_AT_LEAST(-1),
     .env = "LLAMA_ARG_N_PREDICT"},
    {"--context-shift", NULL, "when a reply fills the context, forget the older half and carry on",
     FIELD(context_shift), .negations = "--no-context-shift", .env = "LLAMA_ARG_CONTEXT_SHIFT"},
    {"--keep", "N", "prompt tokens that a shift or truncation keeps; -1 is all", FIELD(n_keep), FLAG_AT_LEAST(-1)},
    {"--describe-tools", NULL, "explain a request's tools to a model whose template knows none",
     FIELD(chat.describe_tools), .env = "LLAMA_ARG_DESCRIBE_TOOLS"},
    {"--embedding --embeddings", NULL, "also give embeddings", FIELD(embeds), .env = "LLAMA_ARG_EMBEDDINGS"},
    {"--rerank --reranking", NULL, "rank documents, and generate no text", FIELD(ranks), .env = "LLAMA_ARG_RERANKING"},
    {"--lora-init-without-apply", NULL, "load the adapters with a scale of zero", FIELD(adapters_start_off)},
    {"--slot-save-path", "FOLDER", "let clients save and restore slots there", FIELD(slot_folder)},
    {"--spm-infill", NULL, "in /infill, put the suffix before the prefix", FIELD(spm_infill)},
    {"--fim-qwen-1.5b-default", NULL, "serve Qwen2.5-Coder 1.5B for editors, on port 8012", .apply = use_qwen_1_5b},
    {"--fim-qwen-3b-default", NULL, "the same with 3B", .apply = use_qwen_3b},
    {"--fim-qwen-7b-default", NULL, "the same with 7B", .apply = use_qwen_7b},
    {"--fim-qwen-30b-default", NULL, "the same with Qwen3-Coder 30B-A3B", .apply = use_qwen_30b},
    {"--fim-qwen-7b-spec", NULL, "the same with 7B, and 0.5B drafting for it", .apply = use_qwen_7b_drafted},
    {"--fim-qwen-14b-spec", NULL, "the same with 14B", .apply = use_qwen_14b_drafted},
    {"-cb --cont-batching", NULL, "no effect: batching is always continuous", FLAG_IGNORED},
    {"--cache-prompt --cache-idle-slots", NULL, "no effect: finished sequences always stay for reuse", FLAG_IGNORED},
    {"--prefill-assistant", NULL, "no effect: an assistant's last message is always continued", FLAG_IGNORED},
    {"--cache-reuse -sps --slot-prompt-similarity", "N", "no effect: common prefixes are always reused", FLAG_IGNORED},
};

void server_options_parse(struct server_options *options, int argc, char *const *argv) {
    enum { DEFAULT_PARALLEL = 8 };
    *options = (struct server_options){
        .http = {.host = "127.0.0.1", .port = DEFAULT_PORT, .timeout = 600},
        .model = model_options_default(),
        .sampling = {.options = sampling_options_default()},
        .generator = generator_options_default(),
        .n_parallel = DEFAULT_PARALLEL,
        .max_queue = 256,
        .max_tokens = -1,
        .page = true,
        .slots = true,
    };
    const struct flag_group groups[] = {FLAG_GROUP("Network", network_flags, options),
                                        FLAG_GROUP("Serving", serving_flags, options),
                                        chat_flags(&options->chat),
                                        embedding_flags(&options->model.context),
                                        MODEL_FLAG_GROUPS(&options->model),
                                        sampling_flags_group(&options->sampling),
                                        GENERATOR_FLAG_GROUPS(&options->generator)};
    const struct command command = {"llama-server", "-m MODEL | -hf OWNER/NAME [options]",
                                    "Serves a model over HTTP. The sampling flags are the defaults of requests.",
                                    groups, GGML_COUNTOF(groups)};
    tool_start(&command, argc, argv);
    draft_options_fetch_like(&options->generator.draft, &options->model.source);
    if (options->n_parallel <= 0) options->n_parallel = DEFAULT_PARALLEL;
    options->model.context.n_seq_max = options->n_parallel;
}
