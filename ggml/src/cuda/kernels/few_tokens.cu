#include "cuda/kernels/vector_product.cuh"

cuda_code cuda_few_tokens_product(uint32_t type) { return vector_product_for<CUDA_VECTOR_TOKENS>(type); }
