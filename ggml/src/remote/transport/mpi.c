#include "remote/transport/mpi.h"

#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TAG, MAX_PIECE = 1 << 20 };

/* MPI's blocking calls spin, which takes a core from whoever computes. So a wait spins only briefly, and then sleeps
 * for a small share of the time that it has already taken. */
enum { SPIN_US = 100, SLEEP_DIVISOR = 128, MAX_SLEEP_US = 2000 };

struct mpi_stream {
    struct stream stream;
    int peer;
    size_t n_received, n_taken; /* of the piece; an empty piece ends the stream */
    char piece[MAX_PIECE];
};

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER; /* MPI is called by one thread at a time */
static MPI_Comm job;
static bool owns_mpi;

static bool has_finished(MPI_Request *request, MPI_Status *status) {
    int finished = false;
    pthread_mutex_lock(&turn);
    MPI_Test(request, &finished, status);
    pthread_mutex_unlock(&turn);
    return finished;
}

static void wait_for(const struct mpi_stream *mpi, MPI_Request *request, MPI_Status *status) {
    for (const int64_t start = ggml_time_us(); !has_finished(request, status);) {
        const int64_t waited = ggml_time_us() - start;
        if (mpi->stream.timeout_s && waited / 1000000 >= mpi->stream.timeout_s) {
            ggml_log_line(GGML_LOG_LEVEL_WARN, "rank %d gave no answer within %d s, which ends the job", mpi->peer,
                          mpi->stream.timeout_s);
            pthread_mutex_lock(&turn);
            MPI_Abort(job, EXIT_FAILURE);
        }
        waited < SPIN_US ? sched_yield() : usleep(GGML_MIN(waited / SLEEP_DIVISOR, MAX_SLEEP_US));
    }
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows only MPI_Wait as the end of a request */
static void send_piece(const struct mpi_stream *mpi, const void *data, size_t size) {
    MPI_Request request;
    pthread_mutex_lock(&turn);
    MPI_Isend(data, (int)size, MPI_BYTE, mpi->peer, TAG, job, &request);
    pthread_mutex_unlock(&turn);
    wait_for(mpi, &request, MPI_STATUS_IGNORE);
}

static bool receive_piece(struct mpi_stream *mpi) {
    MPI_Request request;
    MPI_Status status;
    int size = 0;
    pthread_mutex_lock(&turn);
    MPI_Irecv(mpi->piece, MAX_PIECE, MPI_BYTE, mpi->peer, TAG, job, &request);
    pthread_mutex_unlock(&turn);
    wait_for(mpi, &request, &status);
    MPI_Get_count(&status, MPI_BYTE, &size);
    mpi->n_received = size;
    mpi->n_taken = 0;
    return size > 0 || stream_report_end();
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static bool send_all(struct stream *stream, const void *data, size_t size) {
    for (size_t done = 0; done < size; done += MAX_PIECE)
        send_piece((struct mpi_stream *)stream, (const char *)data + done, GGML_MIN(size - done, MAX_PIECE));
    return true;
}

static bool receive_all(struct stream *stream, void *data, size_t size) {
    struct mpi_stream *mpi = (struct mpi_stream *)stream;
    for (size_t done = 0, count; done < size; done += count, mpi->n_taken += count) {
        if (mpi->n_taken == mpi->n_received && !receive_piece(mpi)) return false;
        count = GGML_MIN(size - done, mpi->n_received - mpi->n_taken);
        memcpy((char *)data + done, mpi->piece + mpi->n_taken, count);
    }
    return true;
}

/* The launcher ends the job when a rank dies. */
static bool check(struct stream *stream) { return stream; }

static void close_stream(struct stream *stream) {
    send_piece((struct mpi_stream *)stream, NULL, 0);
    free(stream);
}

static struct stream *open_stream(int peer, int timeout_s) {
    static const struct stream_vtable vtable = {send_all, receive_all, check, close_stream};
    struct mpi_stream *mpi = ggml_heap_alloc(1, sizeof *mpi);
    if (!mpi) return NULL;
    mpi->stream = (struct stream){&vtable, timeout_s};
    mpi->peer = peer;
    return &mpi->stream;
}

static bool join(int *rank, int *n_ranks) {
    int is_running = false, threading = MPI_THREAD_SINGLE;
    MPI_Initialized(&is_running);
    owns_mpi = !is_running;
    owns_mpi ? MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &threading) : MPI_Query_thread(&threading);
    if (threading < MPI_THREAD_SERIALIZED)
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "MPI does not offer MPI_THREAD_SERIALIZED");
    MPI_Comm_dup(MPI_COMM_WORLD, &job);
    MPI_Comm_set_errhandler(job, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(job, rank);
    MPI_Comm_size(job, n_ranks);
    return true;
}

static void leave(void) {
    MPI_Comm_free(&job);
    if (owns_mpi) MPI_Finalize();
}

const struct mpi_transport ggml_mpi_transport = {join, open_stream, leave};
