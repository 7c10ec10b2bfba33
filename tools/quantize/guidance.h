/* What is known of a model's inputs, from --imatrix or --calibrate. */
#pragma once

#include "calibration/collector.h"
#include "options.h"

/* Zero-initialise it. */
struct guidance {
    struct imatrix imatrix;
    struct collector collector;
    struct measurements importances, sensitivities;
    struct llama_model_imatrix_data *covariances;
};

bool guidance_gather(struct guidance *guidance, const struct options *options, const char *model_path);

/* The user's --override-kv, after keys that say where the importances came from. A list to free. */
struct llama_model_kv_override *guidance_metadata(const struct guidance *guidance, const struct options *options);
void guidance_free(struct guidance *guidance);
