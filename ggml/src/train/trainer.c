/* A trainer's life, and its evaluation of one batch. */
#include "train/trainer.h"

#include "backend/interface.h"
#include "core/graph.h"

#include <math.h>
#include <stdlib.h>

struct ggml_opt_optimizer_params ggml_opt_get_default_optimizer_params(void *userdata) {
    GGML_UNUSED(userdata);
    return (struct ggml_opt_optimizer_params){{.alpha = 1e-3F, .beta1 = 0.9F, .beta2 = 0.999F, .eps = 1e-8F},
                                              {.alpha = 1e-3F}};
}

struct ggml_opt_optimizer_params ggml_opt_get_constant_optimizer_params(void *userdata) {
    return userdata ? *(const struct ggml_opt_optimizer_params *)userdata : ggml_opt_get_default_optimizer_params(NULL);
}

struct ggml_opt_params ggml_opt_default_params(ggml_backend_sched_t backend_sched, enum ggml_opt_loss_type loss_type) {
    return (struct ggml_opt_params){.backend_sched = backend_sched,
                                    .loss_type = loss_type,
                                    .build_type = GGML_OPT_BUILD_TYPE_OPT,
                                    .opt_period = 1,
                                    .get_opt_pars = ggml_opt_get_default_optimizer_params};
}

static bool check_params(const struct ggml_opt_params *params) {
    const enum ggml_opt_build_type build = params->build_type;
    if ((unsigned)params->loss_type > GGML_OPT_LOSS_TYPE_MEAN_SQUARED_ERROR ||
        (unsigned)params->optimizer >= GGML_OPT_OPTIMIZER_TYPE_COUNT ||
        (build != GGML_OPT_BUILD_TYPE_FORWARD && build != GGML_OPT_BUILD_TYPE_GRAD && build != GGML_OPT_BUILD_TYPE_OPT))
        return ggml_set_error(GGML_ERROR_INVALID, "the type of loss, optimizer or build is unknown");
    if (params->opt_period < 1)
        return ggml_set_error(GGML_ERROR_INVALID, "opt_period is %d, but must be positive", params->opt_period);
    return REQUIRE_ARGUMENT(params->backend_sched, "scheduler") &&
           REQUIRE_ARGUMENT(params->get_opt_pars, "function get_opt_pars");
}

ggml_opt_context_t ggml_opt_init(struct ggml_opt_params params) {
    ggml_opt_context_t opt = check_params(&params) ? ggml_heap_alloc(1, sizeof *opt) : NULL;
    if (!opt) return NULL;
    *opt = (struct ggml_opt_context){.params = params, .is_static = params.ctx_compute, .stage = STAGE_COUNT};
    if (!opt->is_static || trainer_build(opt, NULL)) return opt;
    ggml_opt_free(opt);
    return NULL;
}

void ggml_opt_free(ggml_opt_context_t opt_ctx) {
    if (!opt_ctx) return;
    ggml_free(opt_ctx->graph_ctx);
    ggml_backend_buffer_free(opt_ctx->state_buffer);
    ggml_free(opt_ctx->state_ctx);
    free(opt_ctx->weights);
    free(opt_ctx);
}

const struct ggml_error *ggml_opt_error(ggml_opt_context_t opt_ctx) {
    return opt_ctx && opt_ctx->error.kind != GGML_ERROR_NONE ? &opt_ctx->error : NULL;
}

bool trainer_check(ggml_opt_context_t opt, bool succeeded) {
    if (opt && !succeeded && !ggml_opt_error(opt)) opt->error = *ggml_last_error();
    return opt && !ggml_opt_error(opt);
}

static void clear(struct ggml_tensor *tensor) {
    if (tensor) ggml_backend_tensor_memset(tensor, 0, 0, ggml_nbytes(tensor));
}

void ggml_opt_reset(ggml_opt_context_t opt_ctx, bool optimizer) {
    if (!trainer_check(opt_ctx, true)) return;
    opt_ctx->n_summed = 0;
    if (optimizer) opt_ctx->n_steps = 0;
    for (int i = 0; i < opt_ctx->n_weights; i++) {
        clear(opt_ctx->weights[i].gradient);
        if (optimizer) clear(opt_ctx->weights[i].mean);
        if (optimizer) clear(opt_ctx->weights[i].square);
    }
}

bool ggml_opt_static_graphs(ggml_opt_context_t opt_ctx) { return opt_ctx && opt_ctx->is_static; }

enum ggml_opt_optimizer_type ggml_opt_context_optimizer_type(ggml_opt_context_t opt_ctx) {
    return opt_ctx ? opt_ctx->params.optimizer : 0;
}

const char *ggml_opt_optimizer_name(enum ggml_opt_optimizer_type type) {
    return type == GGML_OPT_OPTIMIZER_TYPE_ADAMW ? "adamw" : type == GGML_OPT_OPTIMIZER_TYPE_SGD ? "sgd" : "undefined";
}

struct ggml_tensor *ggml_opt_inputs(ggml_opt_context_t opt_ctx) {
    return opt_ctx ? opt_ctx->params.inputs : NULL;
}

struct ggml_tensor *ggml_opt_outputs(ggml_opt_context_t opt_ctx) {
    return opt_ctx ? opt_ctx->params.outputs : NULL;
}

struct ggml_tensor *ggml_opt_labels(ggml_opt_context_t opt_ctx) {
    return opt_ctx ? opt_ctx->labels : NULL;
}

struct ggml_tensor *ggml_opt_loss(ggml_opt_context_t opt_ctx) {
    return opt_ctx ? opt_ctx->loss : NULL;
}

struct ggml_tensor *ggml_opt_pred(ggml_opt_context_t opt_ctx) {
    return opt_ctx ? opt_ctx->predictions : NULL;
}

struct ggml_tensor *ggml_opt_ncorrect(ggml_opt_context_t opt_ctx) {
    return opt_ctx ? opt_ctx->n_correct : NULL;
}

struct ggml_tensor *ggml_opt_grad_acc(ggml_opt_context_t opt_ctx, struct ggml_tensor *node) {
    return opt_ctx ? ggml_graph_get_grad_acc(opt_ctx->graphs[STAGE_GRADIENTS], node) : NULL;
}

int64_t trainer_batch_size(ggml_opt_context_t opt) { return ggml_nrows(opt->params.outputs); }

void ggml_opt_prepare_alloc(ggml_opt_context_t opt_ctx, struct ggml_context *ctx_compute, struct ggml_cgraph *gf,
                            struct ggml_tensor *inputs, struct ggml_tensor *outputs) {
    if (!opt_ctx || !trainer_check(opt_ctx, !opt_ctx->is_static ||
                                                ggml_set_error(GGML_ERROR_INVALID, "static graphs cannot be replaced")))
        return;
    opt_ctx->params.ctx_compute = ctx_compute;
    opt_ctx->params.inputs = inputs;
    opt_ctx->params.outputs = outputs;
    opt_ctx->stage = STAGE_COUNT;
    trainer_check(opt_ctx, cgraph_check_built(gf) && trainer_build(opt_ctx, gf));
}

void ggml_opt_alloc(ggml_opt_context_t opt_ctx, bool backward) {
    if (!trainer_check(opt_ctx, true)) return;
    const bool steps = opt_ctx->graphs[STAGE_STEP];
    if (backward && steps && opt_ctx->n_summed == 0) ggml_opt_reset(opt_ctx, false);
    const bool ends_period = steps && opt_ctx->n_summed + 1 == opt_ctx->params.opt_period;
    opt_ctx->stage = !backward ? STAGE_FORWARD : ends_period ? STAGE_STEP : STAGE_GRADIENTS;
    struct ggml_cgraph *graph = opt_ctx->graphs[opt_ctx->stage];
    trainer_check(opt_ctx, graph ? ggml_backend_sched_alloc_graph(opt_ctx->params.backend_sched, graph)
                                 : ggml_set_error(GGML_ERROR_INVALID, "no %s graph was built",
                                                  backward ? "backward" : "forward"));
}

static bool write_settings(ggml_opt_context_t opt) {
    const struct ggml_opt_optimizer_params p = opt->params.get_opt_pars(opt->params.get_opt_pars_ud);
    if (opt->params.optimizer == GGML_OPT_OPTIMIZER_TYPE_SGD) {
        ggml_backend_tensor_set(opt->settings, &p.sgd, 0, sizeof p.sgd);
        return (p.sgd.alpha >= 0 && p.sgd.wd >= 0) ||
               ggml_set_error(GGML_ERROR_INVALID, "SGD's alpha and wd must not be negative");
    }
    const double t = (double)opt->n_steps + 1;
    const float settings[] = {p.adamw.alpha,
                              p.adamw.beta1,
                              p.adamw.beta2,
                              p.adamw.eps,
                              p.adamw.wd,
                              (float)(1 / (1 - pow(p.adamw.beta1, t))),
                              (float)(1 / (1 - pow(p.adamw.beta2, t)))};
    ggml_backend_tensor_set(opt->settings, settings, 0, sizeof settings);
    for (size_t i = 0; i < GGML_COUNTOF(settings); i++) {
        if (!isfinite(settings[i]) || settings[i] < 0)
            return ggml_set_error(GGML_ERROR_INVALID,
                                  "AdamW's settings must not be negative, and its betas must be below 1");
    }
    return true;
}

static bool evaluate(ggml_opt_context_t opt, ggml_opt_result_t result) {
    const enum stage stage = opt->stage;
    if (stage == STAGE_COUNT)
        return ggml_set_error(GGML_ERROR_INVALID, "each ggml_opt_eval needs a ggml_opt_alloc before it");
    opt->stage = STAGE_COUNT;
    if (stage == STAGE_STEP && !write_settings(opt)) return false;
    if (ggml_backend_sched_graph_compute(opt->params.backend_sched, opt->graphs[stage]) != GGML_STATUS_SUCCESS)
        return false;
    opt->n_steps += stage == STAGE_STEP;
    if (stage != STAGE_FORWARD) opt->n_summed = (opt->n_summed + 1) % opt->params.opt_period;
    return !result || result_add_batch(result, opt);
}

void ggml_opt_eval(ggml_opt_context_t opt_ctx, ggml_opt_result_t result) {
    if (trainer_check(opt_ctx, true)) trainer_check(opt_ctx, evaluate(opt_ctx, result));
}
