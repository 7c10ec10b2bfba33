/* Every list of cases. */
#pragma once

#include "case.h"

static const struct op_case *const lists[] = {attention_cases, recurrent_cases, elementwise_cases, layout_cases,
                                              product_cases,   row_cases,       arrange_cases,     image_cases,
                                              masked_cases,    training_cases,  scan_cases};
