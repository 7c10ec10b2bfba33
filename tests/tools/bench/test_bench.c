/* What llama-bench and llama-batched-bench print. No test looks at how fast they were. */
#include <jansson.h>
#include <string.h>
#include <unistd.h>

#include "support/program.h"
#include "support/tiny_model.h"

static const char *model;

#define BENCH(...) RUN("llama-bench", "-m", model, "-t", "1", "-r", "2", __VA_ARGS__)
#define BATCHED(...) RUN("llama-batched-bench", "-m", model, "-t", "1", __VA_ARGS__)

static int write_model(void **state) {
    (void)state;
    model = tiny_model_write(&(struct tiny_model){0}, "model.gguf");
    return 0;
}

static double number(const json_t *row, const char *field) {
    if (!json_is_number(json_object_get(row, field))) test_fail("no number %s", field);
    return json_number_value(json_object_get(row, field));
}

static size_t count_lines(const char *text) {
    size_t count = 0;
    for (; *text; text++) count += *text == '\n';
    return count;
}

static void json_has_a_row_per_combination(void **state) {
    (void)state;
    static const int want[][3] = {{4, 0, 0},  {8, 0, 0},  {0, 3, 0},  {5, 2, 0},
                                  {4, 0, 70}, {8, 0, 70}, {0, 3, 70}, {5, 2, 70}};
    json_t *rows =
        json_loads(output_of(BENCH("-p", "4-8*2", "-n", "3", "-pg", "5,2", "-d", "0,70", "-o", "json")), 0, 0);
    assert_int_equal(json_array_size(rows), GGML_COUNTOF(want));
    for (size_t i = 0; i < GGML_COUNTOF(want); i++) {
        const json_t *row = json_array_get(rows, i), *times = json_object_get(row, "samples_ns");
        assert_int_equal(number(row, "n_prompt"), want[i][0]);
        assert_int_equal(number(row, "n_gen"), want[i][1]);
        assert_int_equal(number(row, "n_depth"), want[i][2]);
        assert_int_equal(json_array_size(times), 2);
        const double first = json_number_value(json_array_get(times, 0));
        const double second = json_number_value(json_array_get(times, 1));
        assert_int_equal(number(row, "avg_ns"), (first + second) / 2);
        const double speed = (want[i][0] + want[i][1]) * (1e9 / first + 1e9 / second) / 2;
        assert_float_equal(number(row, "avg_ts") / speed, 1, 1e-6);
    }
    json_decref(rows);
}

static void markdown_names_tests_and_varied_settings(void **state) {
    (void)state;
    const char *table = output_of(BENCH("-p", "4", "-n", "2", "-d", "8", "-ctk", "f16,q8_0"));
    assert_int_equal(count_lines(table), 2 + 4);
    assert_contains(table, "type_k |");
    assert_lacks(table, "type_v");
    assert_contains(table, "q8_0 |            tg2 @ d8 |");
}

static void csv_keeps_a_file_name_as_text(void **state) {
    (void)state;
    static const char name[] = "=SUM(1,2)\".gguf";
    tiny_model_write(&(struct tiny_model){0}, name);
    assert_int_equal(chdir(test_scratch_path("")), 0);
    const char *csv = output_of(RUN("llama-bench", "-m", name, "-p", "2", "-n", "0", "-r", "1", "-o", "csv"));
    assert_int_equal(count_lines(csv), 2);
    assert_contains(csv, ",n_prompt,n_gen,n_depth,test_time,avg_ns,stddev_ns,avg_ts,stddev_ts\n");
    assert_contains(csv, ",\"'=SUM(1,2)\"\".gguf\",");
}

static void batches_count_a_shared_prompt_once(void **state) {
    (void)state;
    const char *apart = output_of(BATCHED("-npp", "70", "-ntg", "3", "-npl", "1,4", "--output-format", "jsonl"));
    assert_int_equal(count_lines(apart), 2);
    json_t *row = json_loads(strchr(apart, '\n') + 1, 0, NULL);
    assert_int_equal(number(row, "n_kv"), 4 * 73);
    json_decref(row);
    assert_contains(output_of(BATCHED("-npp", "70", "-ntg", "3", "-npl", "4", "-pps")),
                    "|    70 |      3 |    4 |     82 |");

    const struct run small = BATCHED("-npp", "100", "-ntg", "3", "-npl", "1,4", "-c", "128");
    assert_int_equal(count_lines(output_of(small)), 2 + 1);
    assert_contains(small.err, "Skipping -npp 100 -ntg 3 -npl 4");
}

static void mistakes_get_one_line(void **state) {
    (void)state;
    assert_refused(RUN("llama-bench"), "name a model");
    assert_refused(RUN("llama-batched-bench"), "name one model");
    assert_refused(BENCH("-p", "0", "-n", "0"), "nothing to time");
    assert_refused(BENCH("-p", "8-4"), "rising range");
    assert_refused(BENCH("-pg", "8"), "two numbers");
}

static void device_settings_get_rows_and_columns(void **state) {
    (void)state;
    const char *table =
        output_of(BENCH("-p", "2", "-n", "0", "-dev", "none", "-nkvo", "0,1", "-ot", "up|down=CPU;gate=CPU,q=CPU"));
    assert_int_equal(count_lines(table), 2 + 4);
    assert_non_null(strstr(table, "| no_kv_offload |  devices | tensor_buft_overrides |"));
    assert_non_null(strstr(table, "|             1 |     none |  up\\|down=CPU;gate=CPU |"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_has_a_row_per_combination),
        cmocka_unit_test(markdown_names_tests_and_varied_settings),
        cmocka_unit_test(device_settings_get_rows_and_columns),
        cmocka_unit_test(csv_keeps_a_file_name_as_text),
        cmocka_unit_test(batches_count_a_shared_prompt_once),
        cmocka_unit_test(mistakes_get_one_line),
    };
    return cmocka_run_group_tests(tests, write_model, NULL);
}
