/* Datasets in the format of MNIST. */
#pragma once

#include "ggml.h"

enum { SIDE = 28, N_CLASSES = 10, MAX_IMAGES = 1 << 20 };

/* Reads the `part` ("train" or "t10k") in `folder`: pixels from 0 to 1, and a 1 in each label's class. */
ggml_opt_dataset_t images_read(const char *folder, const char *part);
