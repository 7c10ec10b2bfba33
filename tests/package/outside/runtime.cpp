// Prints the likeliest token after the 24 tokens of tests/reference/make_checkpoints.py.
#include <ggml-cpp.h>
#include <llama-cpp.h>

#include <vector>

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    const llama_model_ptr model(llama_model_load_from_file(argv[1], llama_model_default_params()));
    const gguf_context_ptr file(gguf_init_from_file(argv[1], {true, nullptr}));
    if (!model || gguf_get_n_tensors(file.get()) == 0) return 1;
    const llama_context_ptr ctx(llama_init_from_model(model.get(), llama_context_default_params()));
    if (llama_adapter_lora_ptr(llama_adapter_lora_init(model.get(), argv[1]))) return 1; // a model is no adapter
    const llama_sampler_ptr sampler(llama_sampler_init_greedy());
    std::vector<llama_token> tokens;
    for (int i = 0; i < 24; i++) tokens.push_back((7 * i + 3) % 64);
    if (llama_decode(ctx.get(), llama_batch_get_one(tokens.data(), 24)) != 0) return 1;
    printf("%d\n", llama_sampler_sample(sampler.get(), ctx.get(), -1));
}
