/* Checkpoints that are stored quantized: FP8 with a scale for each tensor or block, and MXFP4. */
#pragma once

#include "convert/safetensors.h"

/* Fails unless config.json's quantization_config, which may be NULL, names one of these. */
bool unpacking_check(const json_t *quantization);

/* Joins each quantized tensor with its scales, which count as used, so that safetensors_read gives its values. One of
 * MXFP4 takes that type, and the shape of its values. */
bool unpacking_prepare(struct safetensors *weights, const json_t *quantization);
