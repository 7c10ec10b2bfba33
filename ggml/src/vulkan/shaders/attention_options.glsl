/* The options of both attention shaders. */
OPTION(0) int KEY_TYPE = 0;
OPTION(1) bool IS_ALIGNED = false;
OPTION(2) int VALUE_TYPE = 0;
OPTION(3) uint KEY_SIZE = 16;
OPTION(4) uint VALUE_SIZE = 4;
OPTION(5) uint TILE_HEADS = 1;
OPTION(6) uint TILE_TOKENS = 1;
