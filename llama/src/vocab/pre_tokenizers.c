/* The values of tokenizer.ggml.pre: how each family of byte-level vocabularies cuts text into words. */
#include <stdlib.h>

#include "vocab/state.h"

#define CONTRACTION "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define LEAD "[^\\r\\n\\p{L}\\p{N}]?" /* what may precede the letters of a word */
#define SYMBOLS " ?[^\\s\\p{L}\\p{N}]+"
#define TRAILING_SPACES "\\s+(?!\\S)|\\s+"
#define SPACES "\\s*[\\r\\n]+|" TRAILING_SPACES
#define UPPER "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"
#define UPPER_BUT_HAN "[^\\p{Ll}\\p{N}\\p{P}\\p{S}\\p{Z}\\p{C}\\p{Han}]"
#define LOWER_BUT_HAN "[^\\p{Lu}\\p{Lt}\\p{N}\\p{P}\\p{S}\\p{Z}\\p{C}\\p{Han}]"
#define CASED_WORD(upper, lower, end) LEAD upper "*" lower "+" end "|" LEAD upper "+" lower "*" end

#define GPT2 "gpt2_words"
#define DIGIT "isolate \\p{N}"
#define NUMBER "isolate \\p{N}+"
#define THREE_DIGITS "isolate [0-9]{3}"
#define LINE_END "isolate [\\r\\n]"
#define LLAMA3 "isolate " CONTRACTION "|" LEAD "\\p{L}+|\\p{N}{1,3}|" SYMBOLS "[\\r\\n]*|" SPACES
#define QWEN2 "isolate " CONTRACTION "|" LEAD "\\p{L}+|\\p{N}|" SYMBOLS "[\\r\\n]*|" SPACES
#define QWEN35 "isolate " CONTRACTION "|" LEAD "[\\p{L}\\p{M}]+|\\p{N}| ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*|" SPACES
#define O200K "isolate " CASED_WORD(UPPER, LOWER, CONTRACTION "?") "|\\p{N}{1,3}|" SYMBOLS "[\\r\\n/]*|" SPACES
#define TEKKEN "isolate " CASED_WORD(UPPER, LOWER, "") "|\\p{N}|" SYMBOLS "[\\r\\n/]*|" SPACES
#define KIMI                                                                                                           \
    "isolate \\p{Han}+|" CASED_WORD(UPPER_BUT_HAN, LOWER_BUT_HAN, CONTRACTION "?") "|\\p{N}{1,3}|" SYMBOLS             \
                                                                                   "[\\r\\n]*|" SPACES
#define BAILING "isolate " CONTRACTION "|" LEAD "\\p{L}+|\\p{N}|" SYMBOLS "[\\r\\n]*|\\s*[\\r\\n]|" TRAILING_SPACES
#define SEED_CODER "isolate " CONTRACTION "|" LEAD "\\p{L}+|\\p{N}|" SYMBOLS "|" SPACES
#define BLOOM "isolate  ?[^(\\s|.,!?\\x{2026}\\x{3002}\\x{FF0C}\\x{3001}\\x{964}\\x{6D4}\\x{60C})]+"
#define KANA "isolate [\\x{4E00}-\\x{9FA5}\\x{3040}-\\x{30FF}]+"
#define CJK "isolate [\\x{800}-\\x{9FA5}\\x{AC00}-\\x{D7FF}]+"
#define DEEPSEEK3                                                                                                      \
    "isolate [!-/:-@\\[-`{-~][A-Za-z]+|[^\\r\\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\\r\\n]*|" SPACES
#define DEEPSEEK_PUNCTUATION                                                                                           \
    "isolate \\s?[!-/:-~\\x{FF01}-\\x{FF0F}\\x{FF1A}-\\x{FF5E}\\x{2018}-\\x{201F}\\x{3000}-\\x{3002}]+"
/* `\s+$`, tried once for each run of spaces instead of once for each space. */
#define FINAL_SPACES "isolate (?<!\\s)\\s+$"
#define DEEPSEEK_LETTERS                                                                                               \
    "isolate "                                                                                                         \
    "\\s?[A-Za-z\\x{B5}\\x{C0}-\\x{D6}\\x{D8}-\\x{F6}\\x{F8}-\\x{1BA}\\x{1BC}-\\x{1BF}\\x{1C4}-\\x{293}"               \
    "\\x{295}-\\x{2AF}\\x{370}-\\x{373}\\x{376}\\x{377}\\x{37B}-\\x{37D}\\x{37F}\\x{386}\\x{388}-\\x{38A}\\x{38C}"     \
    "\\x{38E}-\\x{3A1}\\x{3A3}-\\x{3F5}\\x{3F7}-\\x{481}\\x{48A}-\\x{52F}\\x{531}-\\x{556}\\x{10A0}-\\x{10C5}"         \
    "\\x{13A0}-\\x{13F5}\\x{13F8}-\\x{13FD}\\x{1C90}-\\x{1CBA}\\x{1CBD}-\\x{1CBF}\\x{1D00}-\\x{1D2B}"                  \
    "\\x{1D6B}-\\x{1D77}\\x{1D79}-\\x{1D9A}\\x{1E00}-\\x{1F15}\\x{1F18}-\\x{1F1D}\\x{1F20}-\\x{1F45}"                  \
    "\\x{1F48}-\\x{1F4D}\\x{1F50}-\\x{1F57}\\x{1F59}\\x{1F5B}\\x{1F5D}\\x{1F5F}-\\x{1F7D}\\x{1F80}-\\x{1FB4}"          \
    "\\x{1FB6}-\\x{1FBC}\\x{1FBE}\\x{1FC2}-\\x{1FC4}\\x{1FC6}-\\x{1FCC}\\x{1FD0}-\\x{1FD3}\\x{1FD6}-\\x{1FDB}"         \
    "\\x{1FE0}-\\x{1FEC}\\x{1FF2}-\\x{1FF4}\\x{1FF6}-\\x{1FFC}\\x{2102}\\x{2107}\\x{210A}-\\x{2113}\\x{2115}"          \
    "\\x{2119}-\\x{211D}\\x{2124}\\x{2126}\\x{2128}\\x{212A}-\\x{212D}\\x{212F}-\\x{2134}\\x{2139}"                    \
    "\\x{213C}-\\x{213F}\\x{2145}-\\x{2149}\\x{214E}\\x{2183}\\x{2184}\\x{2C00}-\\x{2C7B}\\x{2C7E}-\\x{2CE4}"          \
    "\\x{2CEB}-\\x{2CEE}\\x{2CF2}\\x{2CF3}\\x{A640}-\\x{A66D}\\x{A680}-\\x{A69B}\\x{A722}-\\x{A76F}"                   \
    "\\x{A771}-\\x{A787}\\x{A78B}-\\x{A78E}\\x{AB70}-\\x{ABBF}\\x{FB00}-\\x{FB06}\\x{FB13}-\\x{FB17}"                  \
    "\\x{FF21}-\\x{FF3A}\\x{FF41}-\\x{FF5A}\\x{10400}-\\x{1044F}\\x{104B0}-\\x{104D3}\\x{104D8}-\\x{104FB}"            \
    "\\x{10C80}-\\x{10CB2}\\x{10CC0}-\\x{10CF2}\\x{118A0}-\\x{118DF}\\x{1E900}-\\x{1E943}]+"

enum { MAX_SPLITS = 6, WHOLE = VOCAB_WHOLE_WORDS, BOS = VOCAB_ADD_BOS, CLEAN = VOCAB_CLEAN_UP_SPACES };

/* Where rows split alike, the converter writes the first name of the first. */
static const struct pre_tokenizer {
    const char *name, *aliases;
    unsigned flags;
    const char *steps[MAX_SPLITS + 1];
} pre_tokenizers[] = {
    {"llama-bpe",
     "llama3 llama-v3 falcon3 falcon-h1 pixtral lfm2 midm-2.0 jina-v5-nano",
     WHOLE | BOS | CLEAN,
     {LLAMA3}},
    {"dbrx", "smaug-bpe", CLEAN, {LLAMA3}},
    {"glm4", "chatglm-bpe", CLEAN | VOCAB_NO_DEFAULT_BOS, {LLAMA3}},
    {"qwen2", "deepseek-r1-qwen kormo f2llmv2 hunyuan solar-open grok-2", 0, {QWEN2}},
    {"stablelm2", "megrez", CLEAN, {QWEN2}},
    {"qwen35", "", 0, {QWEN35}},
    {"gpt-4o", "llama4 kanana2 minimax-m2", 0, {O200K}},
    {"tekken", "", WHOLE | BOS, {TEKKEN}},
    {"gpt-2", "phi-2 mpt olmo jais gigachat exaone4 mellum modern-bert a.x-4.0 jina-es jina-de", CLEAN, {GPT2}},
    {"jina-v2-es", "jina-v2-de", CLEAN | VOCAB_MASK_STRIPS_LEFT, {GPT2}},
    {"jina-v2-code", "", CLEAN | VOCAB_MASK_STRIPS_LEFT | VOCAB_ADD_SEP, {GPT2}},
    {"roberta-bpe", "jina-v1-en", CLEAN | VOCAB_ADD_SEP, {GPT2}},
    {"trillion", "granite-docling", 0, {GPT2}},
    {"smollm", "command-r", 0, {DIGIT, GPT2}},
    {"starcoder", "refact codeshell exaone minerva-7b", CLEAN, {DIGIT, GPT2}},
    {"deepseek-v3", "hunyuan-dense joyai-llm", 0, {"isolate \\p{N}{1,3}", KANA, DEEPSEEK3}},
    {"deepseek-coder", "", 0, {LINE_END, "isolate \\s?\\p{L}+", "isolate \\s?\\p{P}+", CJK, DIGIT}},
    {"deepseek-llm", "", 0, {LINE_END, DEEPSEEK_LETTERS, DEEPSEEK_PUNCTUATION, FINAL_SPACES, CJK, NUMBER}},
    {"falcon", "", CLEAN, {"isolate [\\p{P}$+<=>^~|`]+", GPT2, THREE_DIGITS}},
    {"bloom", "gpt3-finnish", CLEAN, {BLOOM}},
    {"poro-chat", "", 0, {BLOOM}},
    {"viking", "", 0, {BLOOM, DIGIT}},
    {"bailingmoe", "bailingmoe2 llada-moe", 0, {BAILING}},
    {"seed-coder", "", 0, {SEED_CODER}},
    {"kimi-k2", "", 0, {KIMI}},
    {"default", "", CLEAN, {"isolate [\\p{P}$+<=>^~|]+", GPT2, NUMBER, THREE_DIGITS}},
};

static bool is_named(const struct pre_tokenizer *row, const char *name) {
    for (const char *alias = row->aliases; *alias; alias += strspn(alias, " ")) {
        const size_t size = strcspn(alias, " ");
        if (size == strlen(name) && memcmp(alias, name, size) == 0) return true;
        alias += size;
    }
    return strcmp(row->name, name) == 0;
}

bool pre_tokenizer_apply(struct llama_vocab *vocab, const char *name) {
    for (size_t i = 0; i < GGML_COUNTOF(pre_tokenizers); i++) {
        if (!is_named(&pre_tokenizers[i], name)) continue;
        vocab->flags |= pre_tokenizers[i].flags;
        return pipeline_add_all(&vocab->pipeline, pre_tokenizers[i].steps);
    }
    return ggml_set_error(GGML_ERROR_UNSUPPORTED, "unknown pre-tokenizer '%s'", name);
}

/* One pattern has many spellings, so steps are compared by how they cut a text in which every two of these meet. */
static const char *const samples[] = {
    "word", "Word", "WORD", "'s", "'LL", "1", "12345", "٣²", " ",         "  ", "\t", "\n",   "\r\n", "\xC2\xA0", ".",
    "(",    "`",    "$",    "/",  "_",   "…", "。",    "é",  "e\xCC\x81", "Я",  "ش",  "中文", "かな", "한",       "😀",
};

static bool step_record_word(struct encoder *encoder, const struct step *step, struct piece piece) {
    struct byte_buffer *words = &encoder->rewritten[step->index];
    return buffer_append(words, piece.data, piece.size) && buffer_append(words, "", 1);
}

/* Sets `words` to the words of the probe, each followed by a NUL. */
static bool cut_probe(const char *const *steps, const struct byte_buffer *probe, struct byte_buffer *words) {
    static const struct llama_vocab no_vocabulary;
    struct pipeline pipeline = {0};
    struct encoder encoder = {.vocab = &no_vocabulary};
    bool ok = pipeline_add_all(&pipeline, steps);
    pipeline_end_with(&pipeline, step_record_word);
    ok = ok && encoder_run(&encoder, pipeline.steps, probe->data, probe->size);
    const struct byte_buffer *recorded = &encoder.rewritten[pipeline.size];
    words->size = 0;
    ok = ok && buffer_append(words, recorded->data, recorded->size);
    encoder_free(&encoder);
    pipeline_free(&pipeline);
    return ok;
}

static bool build_probe(struct byte_buffer *probe) {
    const size_t count = GGML_COUNTOF(samples);
    for (size_t pair = 0; pair < count * count; pair++) {
        const char *first = samples[pair / count], *second = samples[pair % count];
        if (!buffer_append(probe, first, strlen(first)) || !buffer_append(probe, second, strlen(second))) return false;
    }
    return true;
}

const char *llama_pre_tokenizer_name(const char *const *steps, bool whole_words) {
    struct byte_buffer probe = {0}, wanted = {0}, words = {0};
    const struct pre_tokenizer *best = NULL;
    bool ok = build_probe(&probe) && cut_probe(steps, &probe, &wanted);
    for (size_t i = 0; ok && wanted.size && i < GGML_COUNTOF(pre_tokenizers); i++) {
        const struct pre_tokenizer *row = &pre_tokenizers[i];
        ok = cut_probe(row->steps, &probe, &words);
        if (!ok || words.size != wanted.size || memcmp(words.data, wanted.data, wanted.size) != 0) continue;
        const bool merges_alike = whole_words == ((row->flags & WHOLE) != 0);
        if (!best || merges_alike) best = row;
        if (merges_alike) break;
    }
    free(probe.data);
    free(wanted.data);
    free(words.data);
    return !ok ? NULL : best ? best->name : "";
}
