/* A driver and its workers as the ranks of an MPI job. */
#pragma once

#include "ggml.h"

enum ggml_rpc_role job_join(const struct ggml_rpc_worker_params *params, int timeout_s);
void job_leave(void);
