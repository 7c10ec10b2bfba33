/* A customary name for ggml.h. */
#include "ggml.h"
