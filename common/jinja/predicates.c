/* The tests that follow `is`. */
#include "jinja/builtins.h"
#include "jinja/operators.h"
#include "jinja/print.h"

#define KIND(name) (1 << JINJA_##name)

/* Python's undefined value has a length and items, and can be called. */
enum {
    NUMBERS = KIND(BOOL) | KIND(INT) | KIND(FLOAT),
    SEQUENCES = KIND(UNDEFINED) | KIND(STRING) | KIND(LIST) | KIND(TUPLE) | KIND(DICT),
    ITERABLES = SEQUENCES | KIND(GENERATOR) | KIND(LOOP),
    CALLABLES = KIND(UNDEFINED) | KIND(LOOP) | KIND(MACRO) | KIND(FUNCTION),
};

static jinja_value is_of_kind(jinja_run *run, const jinja_args *args) {
    GGML_UNUSED(run);
    return jinja_bool(args->variant & 1 << args->self.kind);
}

static jinja_value is_boolean(jinja_run *run, const jinja_args *args) {
    GGML_UNUSED(run);
    return jinja_bool(args->self.kind == JINJA_BOOL && args->self.integer == args->variant);
}

static jinja_value is_escaped(jinja_run *run, const jinja_args *args) {
    GGML_UNUSED(run);
    return jinja_bool(args->self.is_markup);
}

static jinja_value is_same(jinja_run *run, const jinja_args *args) {
    const jinja_value a = args->self, b = args->at[0];
    if (a.kind != b.kind) return jinja_bool(false);
    return jinja_bool(jinja_has_list(a) || a.kind == JINJA_DICT ? a.list == b.list : jinja_equal(run, a, b));
}

static jinja_value has_case(jinja_run *run, const jinja_args *args) {
    return jinja_bool(jinja_has_case(jinja_to_str(run, args->self), args->variant));
}

/* The variant is the remainder. */
static jinja_value has_parity(jinja_run *run, const jinja_args *args) {
    return jinja_bool(jinja_equal(run, jinja_apply(run, "%", args->self, jinja_int(2)), jinja_int(args->variant)));
}

static jinja_value is_divisible(jinja_run *run, const jinja_args *args) {
    return jinja_bool(jinja_equal(run, jinja_apply(run, "%", args->self, args->at[0]), jinja_int(0)));
}

enum comparison { EQ, NE, LT, LE, GT, GE, IN };

static jinja_value compare(jinja_run *run, const jinja_args *args) {
    static const char *const operators[] = {
        [EQ] = "==", [NE] = "!=", [LT] = "<", [LE] = "<=", [GT] = ">", [GE] = ">=", [IN] = "in"};
    return jinja_apply(run, operators[args->variant], args->self, args->at[0]);
}

/* The variant is whether it names a test. */
static jinja_value is_builtin(jinja_run *run, const jinja_args *args) {
    return jinja_bool((args->variant ? jinja_find_test : jinja_find_filter)(jinja_to_str(run, args->self)));
}

const struct jinja_builtin jinja_tests[] = {
    {"defined", is_of_kind, "", ~KIND(UNDEFINED)},
    {"undefined", is_of_kind, "", KIND(UNDEFINED)},
    {"none", is_of_kind, "", KIND(NONE)},
    {"boolean", is_of_kind, "", KIND(BOOL)},
    {"integer", is_of_kind, "", KIND(INT)},
    {"float", is_of_kind, "", KIND(FLOAT)},
    {"number", is_of_kind, "", NUMBERS},
    {"string", is_of_kind, "", KIND(STRING)},
    {"mapping", is_of_kind, "", KIND(DICT)},
    {"sequence", is_of_kind, "", SEQUENCES},
    {"iterable", is_of_kind, "", ITERABLES},
    {"callable", is_of_kind, "", CALLABLES},
    {"true", is_boolean, "", true},
    {"false", is_boolean, "", false},
    {"escaped", is_escaped, "", 0},
    {"sameas", is_same, "other", 0},
    {"lower", has_case, "", JINJA_LOWER},
    {"upper", has_case, "", JINJA_UPPER},
    {"even", has_parity, "", 0},
    {"odd", has_parity, "", 1},
    {"divisibleby", is_divisible, "num", 0},
    {"filter", is_builtin, "", false},
    {"test", is_builtin, "", true},
    {"in", compare, "seq", IN},
    {"==", compare, "other", EQ},
    {"eq", compare, "other", EQ},
    {"equalto", compare, "other", EQ},
    {"!=", compare, "other", NE},
    {"ne", compare, "other", NE},
    {"<", compare, "other", LT},
    {"lt", compare, "other", LT},
    {"lessthan", compare, "other", LT},
    {"<=", compare, "other", LE},
    {"le", compare, "other", LE},
    {">", compare, "other", GT},
    {"gt", compare, "other", GT},
    {"greaterthan", compare, "other", GT},
    {">=", compare, "other", GE},
    {"ge", compare, "other", GE},
    {0},
};
