#version 450
#define ARGUMENTS gpu_product_args
#include "kernel.glsl"
#include "product_tile.glsl"

#include "float_tile.glsl"
