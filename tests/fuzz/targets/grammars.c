/* GBNF and JSON Schema. What compiles is then followed for a while. */
#include <math.h>

#include "schema/schema.h"
#include "support/matching.h"
#include "target.h"
#include "util/json.h"

enum { N_STEPS = 24 };

static bool step(struct llama_sampler *sampler, struct test_rng *rng) {
    llama_token_data tokens[TINY_N_VOCAB];
    for (llama_token id = 0; id < TINY_N_VOCAB; id++) tokens[id] = (llama_token_data){id, test_random_float(rng), 0};
    llama_token_data_array candidates = {tokens, TINY_N_VOCAB, -1, false};
    llama_sampler_apply(sampler, &candidates);
    llama_token_data best = {TINY_EOS, -INFINITY, 0};
    for (size_t i = 0; i < candidates.size; i++) {
        if (candidates.data[i].logit > best.logit) best = candidates.data[i];
    }
    llama_sampler_accept(sampler, best.id);
    return best.id != TINY_EOS;
}

static bool run_grammar(const char *data, size_t size) {
    struct llama_sampler *sampler = llama_sampler_init_grammar(tiny_vocab(), data, "root");
    struct test_rng rng = {size};
    for (int i = 0; sampler && i < N_STEPS && step(sampler, &rng); i++) continue;
    const bool ok = sampler;
    llama_sampler_free(sampler);
    return ok;
}

static void seed_grammars(seed_sink *sink) {
    static const char *const grammars[] = {
        "root ::= (\" \"* \"\\t\"?)* \"ok\"",
        "root ::= item (\",\" item){0,3} # a list\nitem ::= [a-zé-ü]+ | \"(\" root \")\" | [^\\x00-\\x7F\\]]{2}",
        "root ::= <[5]> !<[6]>* . \"\\u00e9\\U0001F600\" |\n  sum\nsum ::= [0-9]{1,} ([-+] sum)?",
    };
    for (size_t i = 0; i < GGML_COUNTOF(grammars); i++) seed_printf(sink, "%s", grammars[i]);
}

const struct target grammar_target = {"grammar", seed_grammars, run_grammar};

static bool run_schema(const char *data, size_t size) {
    json_t *schema = json_parse(data, size);
    struct text grammar = {0};
    const bool ok = schema && schema_append_rules(&grammar, schema, "root") && run_grammar(grammar.data, grammar.size);
    text_free(&grammar);
    json_decref(schema);
    return ok;
}

static void seed_schemas(seed_sink *sink) {
    static const char *const schemas[] = {
        "{'type':'object','properties':{'a':{'type':'integer','minimum':-5,'exclusiveMaximum':120},'b':{'enum':[1,'x',"
        "null]}},"
        "'required':['a'],'additionalProperties':{'type':'number','maximum':1.5}}",
        "{'type':'array','prefixItems':[{'const':{'k':[1.5]}},{'type':'boolean'}],'items':{'$ref':'#'},'minItems':0,'"
        "maxItems':4}",
        "{'type':'string','pattern':'^(a|[b-d]\\\\d{2,3})+\\\\s?$','minLength':2,'maxLength':30}",
        "{'$defs':{'n':{'anyOf':[{'type':'null'},{'type':'string','format':'date-time'}]}},'allOf':[{'$ref':'#/$defs/"
        "n'},true]}",
        "{'oneOf':[{'type':'string','format':'uuid'},{'type':['integer','null'],'exclusiveMinimum':0}]}",
    };
    for (size_t i = 0; i < GGML_COUNTOF(schemas); i++) seed_json(sink, schemas[i]);
}

const struct target schema_target = {"schema", seed_schemas, run_schema};
