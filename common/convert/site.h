/* A tensor of the GGUF file, and finding its source in the checkpoint. */
#pragma once

#include "convert/plan.h"

/* A rule as it applies in one block, to the weight, the bias or a factor of an adapter. */
struct site {
    struct tensor_rule rule;
    int block;
    const char *suffix;         /* in GGUF */
    const char *const *endings; /* what the source's name may end in, up to a NULL */
    int64_t rows, columns, count;
    bool is_vector;
};

struct site site_of_weight(const struct plan *plan, const struct tensor_rule *rule, int block);
struct site site_of_bias(const struct plan *plan, const struct tensor_rule *rule, int block);

/* The source of member `number` of the site's stack, or NULL. Sets `is_numbered`, if given, to whether the members are
 * stored apart. */
struct stored_tensor *site_find(const struct plan *plan, const struct site *site, int number, bool *is_numbered);

/* Also checks the source's type and its shape, in which sizes of 1 do not count, and marks it as used. */
const struct stored_tensor *site_take(const struct plan *plan, const struct site *site, int number,
                                      const int64_t shape[3]);

/* Declares the tensor in the plan's file, and lists the matrices that fill it. */
bool site_plan(struct plan *plan, const struct site *site);
