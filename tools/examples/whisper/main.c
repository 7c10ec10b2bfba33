/* Transcribes sound files greedily with a Whisper checkpoint, such as openai/whisper-tiny: a line for each window. */
#include "network.h"
#include "sound.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_PIECES = 1 << 16, N_LETTERS = 324 };

struct transcriber {
    struct whisper whisper;
    json_t *rules, *vocabulary; /* generation_config.json and vocab.json */
    const char *pieces[MAX_PIECES];
    uint8_t byte_of[N_LETTERS];
    bool prints_time;
};

/* Pieces spell the printable bytes of Latin-1 as themselves, and the others as the letters from U+0100 on. */
static void index_pieces(struct transcriber *t) {
    for (int byte = 0, next = 256; byte < 256; byte++) {
        const bool is_printable = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
        t->byte_of[is_printable ? byte : next++] = (uint8_t)byte;
    }
    const char *piece;
    json_t *id;
    json_object_foreach(t->vocabulary, piece, id) {
        if ((uint64_t)json_integer_value(id) < MAX_PIECES) t->pieces[json_integer_value(id)] = piece;
    }
}

static void print_piece(const struct transcriber *t, int32_t token) {
    for (const char *at = token < MAX_PIECES ? t->pieces[token] : NULL; at && *at; at++) {
        int letter = (uint8_t)*at;
        if (letter >= 0xC0) letter = (letter & 0x1F) << 6 | (*++at & 0x3F);
        if (letter < N_LETTERS) putchar(t->byte_of[letter]);
    }
}

static float *logit_of(struct ggml_tensor *logits, const json_t *id) {
    return (uint64_t)json_integer_value(id) < (uint64_t)logits->ne[0] ? (float *)logits->data + json_integer_value(id)
                                                                      : NULL;
}

static void suppress(struct ggml_tensor *logits, const json_t *ids) {
    for (size_t i = 0; i < json_array_size(ids); i++) {
        float *logit = logit_of(logits, json_array_get(ids, i));
        if (logit) *logit = -INFINITY;
    }
}

static int32_t likeliest(const struct ggml_tensor *logits) {
    const float *values = logits->data;
    int32_t best = 0;
    float peak = values[0];
    for (int32_t i = 1; i < logits->ne[0]; i++) {
        if (values[i] > peak) peak = values[best = i];
    }
    return best;
}

static int32_t likeliest_language(struct ggml_tensor *logits, json_t *languages) {
    const float *best = NULL;
    const char *name;
    json_t *id;
    json_object_foreach(languages, name, id) {
        const float *logit = logit_of(logits, id);
        if (logit && (!best || *logit > *best)) best = logit;
    }
    return best ? (int32_t)(best - (const float *)logits->data) : -1;
}

/* The prompt is the start, then the language and the task if the model knows several, then "no timestamps". */
static bool transcribe_window(struct transcriber *t) {
    struct whisper *whisper = &t->whisper;
    json_t *languages = json_object_get(t->rules, "lang_to_id");
    int position = 0;
    struct ggml_tensor *logits =
        whisper_decode(whisper, (int32_t)setting(t->rules, "decoder_start_token_id"), position++, languages);
    if (!logits) return false;
    if (languages && (!whisper_decode(whisper, likeliest_language(logits, languages), position++, false) ||
                      !whisper_decode(whisper, (int32_t)setting(json_object_get(t->rules, "task_to_id"), "transcribe"),
                                      position++, false)))
        return false;

    const int64_t end = setting(t->rules, "eos_token_id");
    int32_t token = (int32_t)setting(t->rules, "no_timestamps_token_id");
    for (const int first = position; token != end && position + 1 < whisper->max_tokens; position++) {
        if (!(logits = whisper_decode(whisper, token, position, true))) return false;
        suppress(logits, json_object_get(t->rules, "suppress_tokens"));
        if (position == first) suppress(logits, json_object_get(t->rules, "begin_suppress_tokens"));
        token = likeliest(logits);
        if (token < end) print_piece(t, token);
    }
    putchar('\n');
    fflush(stdout);
    return true;
}

static bool transcribe(struct transcriber *t, const char *path) {
    const int64_t start = ggml_time_us();
    struct sound sound = {0};
    bool ok = sound_open(&sound, path, t->whisper.samples->ne[0]) && sound_advance(&sound);
    while (ok && sound.n_given > 0)
        ok = whisper_listen(&t->whisper, sound.window, sound.n_given) && transcribe_window(t) && sound_advance(&sound);
    sound_close(&sound);
    if (ok && t->prints_time) fprintf(stderr, "%.1f ms\n", (double)(ggml_time_us() - start) / 1e3);
    return ok;
}

int main(int argc, char **argv) {
    static struct transcriber t;
    int n_threads = 0, flag;
    while ((flag = getopt(argc, argv, "t:v")) != -1 && flag != '?') {
        if (flag == 't') n_threads = atoi(optarg);
        if (flag == 'v') t.prints_time = true;
    }
    if (flag == '?' || argc - optind < 2) {
        fprintf(stderr, "usage: %s [-t THREADS] [-v] CHECKPOINT_FOLDER SOUND...\n  -v  print each file's time\n",
                argv[0]);
        return 2;
    }
    const char *folder = argv[optind];
    bool ok = whisper_open(&t.whisper, folder, n_threads) &&
              (t.rules = json_read_object(folder, "generation_config.json")) &&
              (t.vocabulary = json_read_object(folder, "vocab.json"));
    if (ok) index_pieces(&t);
    for (int i = optind + 1; ok && i < argc; i++) ok = transcribe(&t, argv[i]);
    if (!ok) fprintf(stderr, "error: %s\n", ggml_last_error()->message);
    json_decref(t.vocabulary);
    json_decref(t.rules);
    whisper_close(&t.whisper);
    return !ok;
}
