/* Times the default sampler chain beside the steps that feed it. The same source is linked against both libraries.
 *
 *     sampler_driver MODEL THREADS
 *
 * It prints the mean microseconds of a decode step and of a draw. */
#include <llama.h>
#include <stdio.h>
#include <stdlib.h>

enum { N_WARM_UP = 4, N_STEPS = 48 };

int main(int argc, char **argv) {
    llama_backend_init();
    struct llama_model *model = argc == 3 ? llama_model_load_from_file(argv[1], llama_model_default_params()) : NULL;
    if (!model) return EXIT_FAILURE;
    struct llama_context_params params = llama_context_default_params();
    params.n_threads = params.n_threads_batch = atoi(argv[2]);
    struct llama_context *ctx = llama_init_from_model(model, params);

    struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    llama_sampler_chain_add(chain, llama_sampler_init_top_k(40));
    llama_sampler_chain_add(chain, llama_sampler_init_top_p(0.95F, 0));
    llama_sampler_chain_add(chain, llama_sampler_init_min_p(0.05F, 0));
    llama_sampler_chain_add(chain, llama_sampler_init_temp(0.8F));
    llama_sampler_chain_add(chain, llama_sampler_init_dist(1));

    llama_token token = 1;
    int64_t decoding = 0, sampling = 0;
    for (int step = -N_WARM_UP; step < N_STEPS; step++) {
        const int64_t start = llama_time_us();
        if (!ctx || llama_decode(ctx, llama_batch_get_one(&token, 1)) != 0) return EXIT_FAILURE;
        llama_synchronize(ctx);
        const int64_t decoded = llama_time_us();
        token = llama_sampler_sample(chain, ctx, -1);
        sampling += step < 0 ? 0 : llama_time_us() - decoded;
        decoding += step < 0 ? 0 : decoded - start;
    }
    printf("%.0f %.1f\n", (double)decoding / N_STEPS, (double)sampling / N_STEPS);
    llama_sampler_free(chain);
    llama_free(ctx);
    llama_model_free(model);
    return EXIT_SUCCESS;
}
