/* The programs under mpirun, with all ranks on this machine. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "same_bits.h"
#include "support/counting_model.h"
#include "support/web.h"

#ifndef MPIRUN
#define MPIRUN ""
#endif

#define LAUNCH(n_ranks) MPIRUN, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", n_ranks
#define AS_JOB "--mpi", "--mpi-threads", "1"

static struct run run_over_mpi(const char *model, int n_workers) {
    return RUN(LAUNCH(n_workers == 2 ? "3" : "4"), PRINT_LOGITS(model), AS_JOB, WORKER_DEVICES(n_workers));
}

static void ranks_give_the_bits_of_one_process(void **state) {
    (void)state;
    assert_same_bits(run_over_mpi);
}

static void only_the_first_rank_speaks(void **state) {
    (void)state;
    const char *model = tiny_gguf_write(counting_model_build("chatml"), "counting.gguf");
    const char *cli = TEST_TOOL_DIR "/llama-cli", *bench = TEST_TOOL_DIR "/llama-bench";
    assert_string_equal(output_of(RUN(LAUNCH("3"), cli, "-m", model, AS_JOB, "-st", "-p", "a", "-n", "3")),
                        output_of(RUN(cli, "-m", model, "-st", "-p", "a", "-n", "3")));
    const char *table = output_of(RUN(LAUNCH("2"), bench, "-m", model, AS_JOB, "-p", "0", "-n", "2", "-r", "1"));
    assert_contains(table, "tg2");
    assert_lacks(strstr(table, "tg2") + 1, "tg2");

    const struct run failed = RUN(LAUNCH("3"), cli, "-m", test_scratch_path("absent.gguf"), AS_JOB);
    assert_int_not_equal(failed.status, 0);
    assert_contains(failed.err, "absent.gguf");
}

/* Each rank notes its process id, and then becomes the server. */
static void assert_signal_ends_the_job(int signal, const char *timeout, const char *complaint) {
    const char *model = tiny_model_write(&(struct tiny_model){.n_blocks = 4}, "served.gguf");
    const char *program = TEST_TOOL_DIR "/llama-server";
    struct web_server server = web_start(
        ARGV(LAUNCH("3"), "sh", "-c", "echo $$ >\"$0$OMPI_COMM_WORLD_RANK\"; exec \"$@\"", test_scratch_path("rank"),
             program, "--port", "0", "-t", "1", "-m", model, AS_JOB, WORKER_DEVICES(2), "--rpc-timeout", timeout));
    web_post(&server, "/completion", "{'prompt': 'a', 'n_predict': 2}");
    char process[32] = "";
    FILE *note = fopen(test_scratch_path("rank2"), "r");
    assert_ok(note && fgets(process, sizeof process, note) && fclose(note) == 0);
    kill((pid_t)strtol(process, NULL, 10), signal);
    const int client = signal == SIGSTOP ? web_open(&server, "/completion", "{'prompt': 'b'}") : -1;
    web_read_until(server.log, complaint);
    assert_int_not_equal(program_wait(server.process), 0);
    close(server.log);
    if (client >= 0) close(client);
}

static void a_rank_that_dies_or_stalls_ends_the_job(void **state) {
    (void)state;
    assert_signal_ends_the_job(SIGKILL, "30", "rank 2");
    assert_signal_ends_the_job(SIGSTOP, "3", "rank 2 gave no answer within 3 s");
}

int main(void) {
    if (access(MPIRUN, X_OK) != 0) return TEST_SKIPPED;
    /* Shared memory and loopback only. Open MPI never frees all that it allocates. */
    setenv("OMPI_MCA_pml", "ob1", true);
    setenv("OMPI_MCA_btl", "^tcp,openib,ofi,uct,usnic", true);
    setenv("OMPI_MCA_oob_tcp_if_include", "lo", true);
    setenv("OMPI_MCA_plm_rsh_agent", "false", true);
    setenv("ASAN_OPTIONS", "detect_leaks=0", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_give_the_bits_of_one_process),
        cmocka_unit_test(only_the_first_rank_speaks),
        cmocka_unit_test(a_rank_that_dies_or_stalls_ends_the_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
