/* Macros that every other header builds on. */
#ifndef GGML_MACROS_H
#define GGML_MACROS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define GGML_API __attribute__((visibility("default"))) extern
#define GGML_BACKEND_API GGML_API
#define GGML_ATTRIBUTE_FORMAT(...) __attribute__((format(printf, __VA_ARGS__)))
#define GGML_DEPRECATED(declaration, hint) declaration __attribute__((deprecated(hint)))
#define GGML_NORETURN __attribute__((noreturn))
#define GGML_RESTRICT __restrict__

#ifdef __cplusplus
#define GGML_BEGIN_DECLS extern "C" {
#define GGML_END_DECLS }
#else
#define GGML_BEGIN_DECLS
#define GGML_END_DECLS
#endif

#define GGML_UNUSED(x) (void)(x)
#define GGML_UNREACHABLE() __builtin_unreachable()
#define GGML_COUNTOF(array) (sizeof(array) / sizeof((array)[0]))
#define GGML_MIN(a, b) ((a) < (b) ? (a) : (b))
#define GGML_MAX(a, b) ((a) > (b) ? (a) : (b))
#define GGML_CEIL_DIV(x, n) (((x) + (n)-1) / (n))
/* Rounds `x` up to a multiple of `n`, a power of two. */
#define GGML_PAD(x, n) (((x) + (n)-1) & ~((n)-1))

#endif
