/* Other APIs' requests in the shape of OpenAI's chat API. Members that mean the same, such as sampling, carry over. */
#pragma once

#include <jansson.h>

json_t *translate_anthropic(json_t *body);

/* The result keeps the request as it was under this key, for the members that a response repeats. */
#define UNTRANSLATED_KEY "untranslated"
json_t *translate_responses(json_t *body);
