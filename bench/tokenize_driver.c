/* Times llama_tokenize. The same source is linked against Cria and against llama.cpp.
 *
 *     tokenize_driver MODEL < TEXT
 *
 * It prints the number of tokens and the CPU seconds of one call. */
#include <llama.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_TEXT_SIZE = 1 << 24 };

static void ignore_log(enum ggml_log_level level, const char *text, void *user_data) {
    (void)level, (void)text, (void)user_data;
}

int main(int argc, char **argv) {
    static char text[MAX_TEXT_SIZE];
    static llama_token tokens[MAX_TEXT_SIZE];
    llama_log_set(ignore_log, NULL);
    struct llama_model_params params = llama_model_default_params();
    params.vocab_only = true;
    struct llama_model *model = argc == 2 ? llama_model_load_from_file(argv[1], params) : NULL;
    if (!model) return EXIT_FAILURE;

    const int size = (int)fread(text, 1, sizeof text, stdin);
    const clock_t start = clock();
    const int count = llama_tokenize(llama_model_get_vocab(model), text, size, tokens, MAX_TEXT_SIZE, false, true);
    printf("%d %f\n", count, (double)(clock() - start) / CLOCKS_PER_SEC);
    llama_model_free(model);
    return count < 0;
}
