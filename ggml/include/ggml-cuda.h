/* A customary name for ggml.h, with the CUDA backend's own functions. */
#include "ggml.h"
#include "ggml/cuda.h"
