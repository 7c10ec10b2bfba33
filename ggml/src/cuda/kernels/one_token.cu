/* The vector products are in two files, which compile side by side. */
#include "cuda/kernels/vector_product.cuh"

cuda_code cuda_one_token_product(uint32_t type) { return vector_product_for<1>(type); }
