/* A customary name for ggml.h, with the Vulkan backend's own functions. */
#include "ggml.h"
#include "ggml/vulkan.h"
