/* The routes, by the file that has them. */
#pragma once

#include "call.h"

/* An http_handler, whose context is the server. */
void routes_dispatch(void *server, const struct http_request *request, struct http_response *response);

bool route_chat_completions(struct call *call);
bool route_apply_template(struct call *call);

bool route_text_completions(struct call *call);

bool route_responses(struct call *call);

bool route_messages(struct call *call);
bool route_count_tokens(struct call *call);

bool route_completion(struct call *call);
bool route_infill(struct call *call);

bool route_tokenize(struct call *call);
bool route_detokenize(struct call *call);

bool route_openai_embeddings(struct call *call);
bool route_embeddings(struct call *call);
bool route_rerank(struct call *call);

bool route_adapters(struct call *call);
bool route_set_adapters(struct call *call);

bool route_health(struct call *call);
bool route_models(struct call *call);
bool route_model(struct call *call);
bool route_props(struct call *call);
bool route_metrics(struct call *call);

bool route_slots(struct call *call);
bool route_slot_action(struct call *call);

bool route_page(struct call *call);
