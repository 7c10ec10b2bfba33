/* Requests to a server in this process, which has no socket. An input is a path, a space and a body. */
#include <stdlib.h>
#include <string.h>

#include "routes.h"
#include "support/counting_model.h"
#include "target.h"

#define TEMPLATE                                                                                                       \
    "{% for tool in tools or [] %}{{ tool | tojson }}<tool_call>{% endfor %}{% for m in messages %}<s>{{ m.role }}: "  \
    "{{ m.content }}"                                                                                                  \
    "{% for call in m.tool_calls or [] %}{{ call | tojson }}{% endfor %}</s>{% endfor %}"

static struct server server;

static void stop(void) { server_close(&server); }

static void start(void) {
    static struct server_options options;
    char *path = (char *)tiny_gguf_write(counting_model_build(TEMPLATE), "served.gguf");
    char *argv[] = {"llama-server", "-m", path,           "-c",        "1024", "-n", "3",
                    "-t",           "1",  "--embeddings", "--pooling", "mean"};
    server_options_parse(&options, GGML_COUNTOF(argv), argv);
    assert_ok(server_open(&server, &options));
    atexit(stop);
}

static bool run_request(const char *data, size_t size) {
    if (!server.model) start();
    const size_t path_size = strcspn(data, " ");
    if (path_size == size) return false;
    char *path = ggml_heap_copy(data, path_size);
    struct http_request request = {.method = "POST", .path = path, .socket = -1};
    struct http_response response = {0};
    assert_ok(text_append(&request.body, data + path_size + 1, size - path_size - 1));
    routes_dispatch(&server, &request, &response);
    if (response.status == 500)
        test_fail("the client's mistake is blamed on the server: %s", text_string(&response.body));
    if (response.stream.next) {
        while (response.stream.next(response.stream.state, &response.body)) continue;
        response.stream.close(response.stream.state);
    }
    text_free(&response.body);
    text_free(&request.body);
    free(path);
    return response.status == 200;
}

#define PARAMETERS "{'type':'object','properties':{'a':{'type':'string'}}}"
#define USER "{'role':'user','content':[{'type':'text','text':'Hi'}]}"

static void seed_requests(seed_sink *sink) {
    static const char *const requests[] = {
        "/v1/chat/completions {'messages':[" USER
        ",{'role':'assistant','tool_calls':[{'id':'1','type':'function','function':"
        "{'name':'f','arguments':'{}'}}]},{'role':'tool','tool_call_id':'1','content':'x'}],'tools':[{'type':'function'"
        ","
        "'function':{'name':'f','parameters':" PARAMETERS "}}],'tool_choice':'required','stream':true,'n':2}",
        "/v1/chat/completions {'messages':[" USER
        "],'response_format':{'type':'json_schema','json_schema':{'schema':" PARAMETERS
        "}},'logprobs':true,'top_logprobs':2,'chat_template_kwargs':{'a':1},'stream_options':{'include_usage':true}}",
        "/v1/completions "
        "{'prompt':['a',[5,6]],'max_tokens':2,'stop':['w260'],'logprobs':1,'logit_bias':{'7':-1},'seed':1}",
        "/v1/responses "
        "{'input':[{'role':'user','content':'Hi'},{'type':'function_call','call_id':'1','name':'f','arguments':'{}'},"
        "{'type':'function_call_output','call_id':'1','output':'x'}],'instructions':'a','tools':[{'type':'function','"
        "name':'f',"
        "'parameters':" PARAMETERS "}],'stream':true,'text':{'format':{'type':'text'}},'truncation':'auto'}",
        "/v1/messages {'system':'a','max_tokens':2,'messages':[" USER
        ",{'role':'assistant','content':[{'type':'tool_use','id':'1',"
        "'name':'f','input':{}}]},{'role':'user','content':[{'type':'tool_result','tool_use_id':'1','content':'x'}]}],"
        "'tools':[{'name':'f','input_schema':" PARAMETERS "}],'tool_choice':{'type':'auto'},'stream':true}",
        "/completion {'prompt':[5,'a'],'n_predict':2,'n_probs':2,'grammar':'root ::= "
        "[a-z]+','id_slot':0,'n_keep':1,'top_k':5,"
        "'dry_multiplier':0.5,'dry_sequence_breakers':['a'],'samplers':['dry','top_k'],'repeat_last_n':8,'cache_prompt'"
        ":false}",
        "/completion "
        "{'prompt':'a','mirostat':2,'temperature':0.5,'xtc_probability':0.5,'logit_bias':[['a',false]],'lora':[]}",
        "/v1/embeddings {'input':['a',[5]],'encoding_format':'base64','dimensions':4}",
        "/tokenize {'content':'a','with_pieces':true,'add_special':true}",
        "/detokenize {'tokens':[5,300]}",
        "/apply-template {'messages':[" USER "]}",
    };
    for (size_t i = 0; i < GGML_COUNTOF(requests); i++) seed_json(sink, requests[i]);
}

const struct target request_target = {"request", seed_requests, run_request};
