/* How a sentence-transformers checkpoint turns its tokens into one embedding. */
#pragma once

#include "convert/config.h"

/* As the key pooling_type numbers them. */
enum { POOLING_MEAN = 1, POOLING_FIRST, POOLING_LAST, POOLING_RANK };

/* Sets that key, if the folder has a pooling module. */
bool pooling_read(struct model_config *config, const char *folder);
