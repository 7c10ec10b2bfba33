/* Times a grammar sampler along given texts. The same source is linked against Cria and against llama.cpp.
 *
 *     grammar_driver MODEL GBNF_FILE N_CANDIDATES < TOKENS
 *
 * Each text's tokens end with -1, and it gets a fresh sampler. The candidates are the next token alone, for which Cria
 * computes its whole mask, or with N_CANDIDATES 0 the vocabulary. It prints a line of CPU microseconds per text: to
 * create the sampler, then for each token. */
#include <llama.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_GRAMMAR_SIZE = 1 << 22, MAX_VOCAB = 1 << 19 };

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec * 1e-3;
}

static bool time_token(struct llama_sampler *sampler, llama_token token, int n_candidates) {
    static llama_token_data items[MAX_VOCAB];
    for (int i = 0; i < n_candidates; i++) items[i] = (llama_token_data){n_candidates == 1 ? token : i, 0, 0};
    const double start = microseconds();
    llama_sampler_apply(sampler, &(llama_token_data_array){items, (size_t)n_candidates, -1, false});
    llama_sampler_accept(sampler, token);
    printf(" %.1f", microseconds() - start);
    return isfinite(items[n_candidates == 1 ? 0 : token].logit);
}

int main(int argc, char **argv) {
    static char gbnf[MAX_GRAMMAR_SIZE];
    struct llama_model_params params = llama_model_default_params();
    params.vocab_only = true;
    struct llama_model *model = argc == 4 ? llama_model_load_from_file(argv[1], params) : NULL;
    FILE *file = model ? fopen(argv[2], "r") : NULL;
    if (!file) return EXIT_FAILURE;
    gbnf[fread(gbnf, 1, sizeof gbnf - 1, file)] = '\0';
    fclose(file);

    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    const int n_candidates = atoi(argv[3]) == 1 ? 1 : llama_vocab_n_tokens(vocab);
    for (llama_token token; scanf("%d", &token) == 1;) {
        const double start = microseconds();
        struct llama_sampler *sampler = llama_sampler_init_grammar(vocab, gbnf, "root");
        printf("%.1f", microseconds() - start);
        while (token >= 0) {
            if (!sampler || !time_token(sampler, token, n_candidates) || scanf("%d", &token) != 1) return EXIT_FAILURE;
        }
        printf("\n");
        llama_sampler_free(sampler);
    }
    llama_model_free(model);
    return EXIT_SUCCESS;
}
