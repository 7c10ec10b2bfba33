#include "remote/job.h"

#include "remote/driver/peer.h"
#include "remote/greeting.h"
#include "remote/transport/mpi.h"
#include "remote/worker/serve.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { DRIVER_RANK };

static const struct mpi_transport *mpi;
static struct peer **workers; /* by rank; NULL unless this process drives a whole job */
static int n_ranks;

/* MPI's own plug-ins look for its symbols among the global ones. */
static bool load_transport(void) {
    Dl_info self;
    char path[PATH_MAX];
    const char *slash = dladdr((void *)job_join, &self) ? strrchr(self.dli_fname, '/') : NULL;
    snprintf(path, sizeof path, "%.*slibggml-rpc-mpi.so", slash ? (int)(slash + 1 - self.dli_fname) : 0,
             slash ? self.dli_fname : "");
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    mpi = library ? dlsym(library, "ggml_mpi_transport") : NULL;
    return mpi || ggml_set_error(GGML_ERROR_UNSUPPORTED, "MPI is not available: %s", dlerror());
}

static bool work(const struct ggml_rpc_worker_params *params) {
    struct worker worker;
    struct stream *stream = worker_init(&worker, params) ? greet(mpi->open(DRIVER_RANK, 0), NULL, SIDE_WORKER) : NULL;
    if (!stream) return false;
    serve_driver(&worker, stream);
    stream_close(stream);
    mpi->leave();
    return true;
}

static bool drive(int timeout_s) {
    struct peer **peers = ggml_heap_alloc(n_ranks, sizeof(struct peer *));
    for (int rank = DRIVER_RANK + 1; peers && rank < n_ranks; rank++) {
        char name[32];
        snprintf(name, sizeof name, "rank %d", rank);
        peers[rank] = peer_adopt(name, greet(mpi->open(rank, timeout_s), NULL, SIDE_DRIVER));
        if (!peers[rank]) {
            free(peers);
            return false;
        }
        ggml_backend_register(&peers[rank]->reg);
    }
    return (workers = peers);
}

enum ggml_rpc_role job_join(const struct ggml_rpc_worker_params *params, int timeout_s) {
    int rank = 0;
    if (mpi ? !ggml_set_error(GGML_ERROR_INVALID, "a process joins its MPI job only once")
            : !load_transport() || !mpi->join(&rank, &n_ranks))
        return GGML_RPC_ROLE_NONE;
    if (rank != DRIVER_RANK) return work(params) ? GGML_RPC_ROLE_WORKER : GGML_RPC_ROLE_NONE;
    return drive(timeout_s) ? GGML_RPC_ROLE_DRIVER : GGML_RPC_ROLE_NONE;
}

void job_leave(void) {
    if (!workers) return;
    for (int rank = DRIVER_RANK + 1; rank < n_ranks; rank++) {
        ggml_set_error(GGML_ERROR_IO, "the job has ended");
        link_drop(&workers[rank]->link);
    }
    free(workers);
    workers = NULL;
    mpi->leave();
}
