#include "schema/compiler.h"

/* Before draft 2020-12, a list under `items` was the prefix and `additionalItems` the rest. */
static const json_t *prefix_of(const json_t *schema) {
    const json_t *items = json_object_get(schema, "items");
    return json_is_array(items) ? items : json_object_get(schema, "prefixItems");
}

static rule compile_item(struct compiler *compiler, const struct conjunction *all, size_t index) {
    struct conjunction item = {0};
    for (size_t i = 0; i < all->count; i++) {
        const json_t *schema = all->schemas[i], *items = json_object_get(schema, "items");
        const json_t *own = json_array_get(prefix_of(schema), index);
        const json_t *rest = json_is_array(items) ? json_object_get(schema, "additionalItems") : items;
        conjunction_add(compiler, &item, own ? own : rest);
    }
    return compile_conjunction(compiler, &item);
}

rule compile_array(struct compiler *compiler, const struct conjunction *all) {
    struct rules *rules = &compiler->rules;
    const struct counts counts = conjunction_counts(all, "minItems", "maxItems");
    if (counts.min > counts.max) return NULL;
    size_t n_singled_out = 1; /* the first item differs by having no comma */
    for (size_t i = 0; i < all->count; i++)
        n_singled_out = GGML_MAX(n_singled_out, json_array_size(prefix_of(all->schemas[i])));
    n_singled_out = GGML_MIN(n_singled_out, counts.max);

    const rule space = rule_of_space(rules);
    const rule further = counts.max > n_singled_out ? compile_item(compiler, all, n_singled_out) : NULL;
    const struct counts further_counts = {counts.min - GGML_MIN(counts.min, n_singled_out),
                                          counts.max == COUNT_UNBOUNDED ? counts.max : counts.max - n_singled_out};
    rule rest = rule_repeat(rules, further ? rule_printf(rules, "\",\" %s %s", space, further) : NULL, further_counts);
    for (size_t index = n_singled_out; index-- > 0;) {
        const rule item = compile_item(compiler, all, index);
        struct text options = {0};
        if (item && rest) options_add(rules, &options, "%s%s %s %s", index ? "\",\" " : "", space, item, rest);
        if (index >= counts.min) options_add(rules, &options, "\"\"");
        rest = rule_of_options(rules, &options);
    }
    return rest ? rule_printf(rules, "\"[\" %s %s \"]\"", rest, space) : NULL;
}
