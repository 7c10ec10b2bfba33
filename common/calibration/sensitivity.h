/* How much each matrix matters: noise is added to its outputs alone, and the KL divergence that follows is measured. */
#pragma once

#include "calibration/corpus.h"
#include "calibration/imatrix.h"

/* Lists the divergence per unit of mean squared noise, for the imatrix's matrices and the token embedding. It decodes
 * the start of the corpus once for each. */
bool measure_sensitivities(const struct model_options *options, struct llama_model *model, const struct corpus *corpus,
                           const struct imatrix *imatrix, struct measurements *sensitivities);
