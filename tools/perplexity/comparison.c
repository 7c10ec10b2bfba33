#include "comparison.h"

#include <math.h>
#include <stdlib.h>

bool comparison_add(struct comparison *c, const float *base, const float *logits, double normalizer, int32_t n_vocab,
                    int32_t next_token) {
    const size_t index = (size_t)c->divergence.count;
    if (!GGML_RESERVE(c->divergences, c->divergences_capacity, index + 1) ||
        !GGML_RESERVE(c->changes, c->changes_capacity, index + 1)) {
        return false;
    }
    const double surprise = normalizer - logits[next_token], base_surprise = -base[next_token];
    const double change = exp(-surprise) - exp(-base_surprise);
    c->divergences[index] = (float)divergence(base, logits, normalizer, n_vocab);
    c->changes[index] = (float)change;
    average_add(&c->surprise, surprise);
    average_add(&c->base_surprise, base_surprise);
    average_add(&c->added_surprise, surprise - base_surprise);
    average_add(&c->divergence, c->divergences[index]);
    average_add(&c->change, change);
    average_add(&c->squared_change, change * change);
    /* Rounding can tie the base's best tokens, and then any of them counts. */
    average_add(&c->same_top, base[top_token(logits, n_vocab)] == base[top_token(base, n_vocab)]);
    return true;
}

static int compare_floats(const void *left, const void *right) {
    const float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

/* Interpolates between neighbours. */
static void print_percentiles(float *values, size_t count, const char *name, double factor, const char *unit) {
    static const struct {
        const char *label;
        double share;
    } points[] = {{"Maximum", 1}, {"99.9%", 0.999}, {"99.0%", 0.99}, {"95.0%", 0.95}, {"90.0%", 0.9}, {"Median", 0.5},
                  {"10.0%", 0.1}, {"5.0%", 0.05},   {"1.0%", 0.01},  {"0.1%", 0.001}, {"Minimum", 0}};
    qsort(values, count, sizeof *values, compare_floats);
    for (size_t i = 0; i < GGML_COUNTOF(points); i++) {
        const double place = points[i].share * (double)(count - 1);
        const size_t below = (size_t)place, above = GGML_MIN(below + 1, count - 1);
        const double value = values[below] + (place - (double)below) * (values[above] - values[below]);
        printf("%-7s %s: %10.6f%s\n", points[i].label, name, factor * value, unit);
    }
}

static void print_estimate(const char *label, double value, double error, const char *unit) {
    printf("%s: %10.6f ± %10.6f%s\n", label, value, error, unit);
}

static void print_perplexities(const struct comparison *c) {
    const double ours = exp(c->surprise.mean), base = exp(c->base_surprise.mean);
    const double our_error = average_error(&c->surprise), base_error = average_error(&c->base_surprise);
    const double ratio_error = average_error(&c->added_surprise);
    const double covariance = (our_error * our_error + base_error * base_error - ratio_error * ratio_error) / 2;
    const double variance = pow(ours * our_error, 2) + pow(base * base_error, 2) - 2 * ours * base * covariance;
    print_estimate("Mean PPL(Q)                   ", ours, ours * our_error, "");
    print_estimate("Mean PPL(base)                ", base, base * base_error, "");
    print_estimate("Mean ln(PPL(Q)/PPL(base))     ", c->added_surprise.mean, ratio_error, "");
    print_estimate("Mean PPL(Q)/PPL(base)         ", ours / base, ours / base * ratio_error, "");
    print_estimate("Mean PPL(Q)-PPL(base)         ", ours - base, sqrt(fmax(variance, 0)), "");
}

void comparison_print(struct comparison *c) {
    const size_t count = (size_t)c->divergence.count;
    print_perplexities(c);
    putchar('\n');
    print_estimate("Mean    KLD", c->divergence.mean, average_error(&c->divergence), "");
    print_percentiles(c->divergences, count, "KLD", 1, "");
    putchar('\n');
    print_estimate("Mean    Δp", 100 * c->change.mean, 100 * average_error(&c->change), " %");
    print_percentiles(c->changes, count, "Δp", 100, " %");
    const double root = sqrt(c->squared_change.mean);
    print_estimate("RMS Δp    ", 100 * root, root > 0 ? 50 * average_error(&c->squared_change) / root : 0, " %");
    print_estimate("Same top p", 100 * c->same_top.mean, 100 * average_error(&c->same_top), " %");
}

void comparison_free(struct comparison *c) {
    free(c->divergences);
    free(c->changes);
}
