/* Most tokens are plain text (see vocab/piece_tries.h), and inside a string all of them may follow. Proving that of a
 * state takes far less than trying each token. */
#pragma once

#include "grammar/automaton.h"

enum { REACH_UNEVEN = -2 };

/* Returns n if every plain text of n characters may follow, and either none longer may or n is MAX_PLAIN_LENGTH.
 * Returns REACH_UNEVEN if it depends on the characters, or is too hard to tell. */
int plain_text_reach(struct automaton *automaton, state_id state);
