/* The calls that ops.c makes. X is the operand whose type and layout vary, and P the same with positive values.
 * F and FP are dense F32, H is F16, and IDS(limit, ...) holds I32 indices. */
#pragma once

/* clang-format off */
#define FUNCTION(name, operand) \
    OP(name, ggml_##name(ctx, operand(32, 4, 3))) OP(name##_inplace, ggml_##name##_inplace(ctx, operand(32, 4, 3)))
#define ARITHMETIC(name) \
    OP(name, ggml_##name(ctx, X(32, 4, 6), FP(32, 1, 3))) OP(name##_second, ggml_##name(ctx, F(32, 4, 3), P(32, 4, 3))) \
    OP(name##_both, ggml_##name(ctx, X(32, 4, 3), P(32, 4, 3))) \
    OP(name##_inplace, ggml_##name##_inplace(ctx, X(32, 4, 3), FP(32, 4, 3)))
#define GATED(name) \
    OP(name, ggml_##name(ctx, X(64, 4, 3))) OP(name##_swapped, ggml_##name##_swapped(ctx, X(64, 4, 3))) \
    OP(name##_split, ggml_##name##_split(ctx, X(32, 4, 3), X(32, 4, 3)))
#define YARN 64, 10000, 0.5F, 1, 1, 32, 1

#define ALL_OPS \
    FUNCTION(neg, X) FUNCTION(abs, X) FUNCTION(sgn, X) FUNCTION(step, X) FUNCTION(floor, X) FUNCTION(ceil, X) \
    FUNCTION(round, X) FUNCTION(trunc, X) FUNCTION(exp, X) FUNCTION(expm1, X) FUNCTION(tanh, X) FUNCTION(sigmoid, X) \
    FUNCTION(relu, X) FUNCTION(elu, X) FUNCTION(silu, X) FUNCTION(gelu, X) FUNCTION(gelu_erf, X) \
    FUNCTION(gelu_quick, X) FUNCTION(softplus, X) FUNCTION(sqr, X) FUNCTION(sqrt, P) FUNCTION(log, P) FUNCTION(sin, X) \
    FUNCTION(cos, X) FUNCTION(dup, X) FUNCTION(soft_max, X) \
    ARITHMETIC(add) ARITHMETIC(sub) ARITHMETIC(mul) ARITHMETIC(div) \
    GATED(reglu) GATED(geglu) GATED(geglu_erf) GATED(geglu_quick) GATED(swiglu) \
    OP(swiglu_oai, ggml_swiglu_oai(ctx, X(32, 4), X(32, 4), 1.702F, 1.5F)) \
    OP(hardsigmoid, ggml_hardsigmoid(ctx, X(32, 4, 3))) \
    OP(hardswish, ggml_hardswish(ctx, X(32, 4, 3))) \
    OP(leaky_relu, ggml_leaky_relu(ctx, X(32, 4, 3), 0.1F, false)) \
    OP(leaky_relu_inplace, ggml_leaky_relu(ctx, X(32, 4, 3), 0.1F, true)) \
    OP(xielu, ggml_xielu(ctx, X(32, 4, 3), 0.8F, 0.7F, 0.5F, -1e-6F)) \
    OP(fill, ggml_fill(ctx, X(32, 4, 3), 2.5F)) \
    OP(scale, ggml_scale_bias(ctx, X(32, 4, 3), 0.5F, 1)) \
    OP(scale_inplace, ggml_scale_inplace(ctx, X(32, 4, 3), 0.5F)) \
    OP(clamp, ggml_clamp(ctx, X(32, 4, 3), -0.5F, 1)) \
    OP(add_same_rows, ggml_add(ctx, X(32, 4, 3), F(32, 4, 3))) \
    OP(add_cast, ggml_add_cast(ctx, X(32, 4), F(32, 4), GGML_TYPE_F32)) \
    OP(add1, ggml_add1(ctx, X(32, 4, 3), F(1))) \
    OP(add_id, ggml_add_id(ctx, X(32, 2, 3), F(32, 5), IDS(5, 2, 3))) \
    OP(cont, ggml_cont_2d(ctx, X(32, 4, 3), 64, 6)) \
    OP(cast_f32, ggml_cast(ctx, X(32, 4, 3), GGML_TYPE_F32)) \
    OP(cast_f16, ggml_cast(ctx, X(32, 4, 3), GGML_TYPE_F16)) \
    OP(cast_bf16, ggml_cast(ctx, X(32, 4, 3), GGML_TYPE_BF16)) \
    OP(cast_q8_0, ggml_cast(ctx, X(32, 4, 3), GGML_TYPE_Q8_0)) \
    OP(cast_i32, ggml_cast(ctx, X(32, 4, 3), GGML_TYPE_I32)) \
    OP(cpy_into, ggml_cpy(ctx, F(32, 4, 3), X(32, 4, 3))) \
    OP(cpy_flat_into, ggml_cpy(ctx, F(32, 4, 3), X(384))) \
    OP(cpy_flat_from, ggml_cpy(ctx, X(32, 4, 3), F(384))) \
    OP(concat_0, ggml_concat(ctx, X(32, 4, 3), X(64, 4, 3), 0)) \
    OP(concat_2, ggml_concat(ctx, X(32, 4, 3), X(32, 4, 2), 2)) \
    OP(repeat, ggml_repeat_4d(ctx, X(32, 2, 3), 64, 4, 3, 2)) \
    OP(repeat_back, ggml_repeat_back(ctx, X(32, 4, 6), F(16, 2, 3))) \
    OP(pad, ggml_pad_ext(ctx, X(32, 4, 3), 1, 2, 0, 1, 1, 0, 0, 1)) \
    OP(pad_circular, ggml_pad_circular(ctx, X(32, 4, 3), 2, 1, 0, 0)) \
    OP(pad_reflect_1d, ggml_pad_reflect_1d(ctx, X(32, 4, 3), 3, 2)) \
    OP(roll, ggml_roll(ctx, X(32, 4, 3), 5, -1, 1, 0)) \
    OP(set, ggml_set_1d(ctx, X(32, 4), X(32), 128)) \
    OP(set_from, ggml_set_2d(ctx, F(40, 6), X(32, 4), 160, 168)) \
    OP(acc, ggml_acc(ctx, F(40, 6, 3), X(32, 4, 3), 160, 960, 2880, 168)) \
    OP(get_rows, ggml_get_rows(ctx, X(32, 5, 3), IDS(5, 4, 3))) \
    OP(get_rows_shared, ggml_get_rows(ctx, X(32, 5), IDS(5, 4))) \
    OP(get_rows_back, ggml_get_rows_back(ctx, X(32, 7), IDS(5, 7), F(32, 5))) \
    OP(set_rows, ggml_set_rows(ctx, X(32, 5, 3), F(32, 2, 3), IDS(5, 2))) \
    OP(set_rows_from, ggml_set_rows(ctx, H(32, 5, 3), X(32, 2, 3), IDS(5, 2))) \
    OP(diag, ggml_diag(ctx, X(32, 1, 3))) \
    OP(diag_mask_inf, ggml_diag_mask_inf(ctx, X(32, 4, 3), 20)) \
    OP(diag_mask_zero, ggml_diag_mask_zero_inplace(ctx, X(32, 4, 3), 20)) \
    OP(tri, ggml_tri(ctx, X(32, 32, 2), GGML_TRI_TYPE_LOWER)) \
    OP(arange, ggml_arange(ctx, 1, 9.2F, 0.5F)) \
    OP(timestep_embedding, ggml_timestep_embedding(ctx, X(32), 9, 10000)) \
    OP(norm, ggml_norm(ctx, X(32, 4, 3), 1e-5F)) \
    OP(rms_norm, ggml_rms_norm(ctx, X(32, 4, 3), 1e-5F)) \
    OP(l2_norm, ggml_l2_norm(ctx, X(32, 4, 3), 1e-5F)) \
    OP(group_norm, ggml_group_norm(ctx, X(32, 4, 7, 2), 3, 1e-5F)) \
    OP(sum, ggml_sum(ctx, P(32, 4, 3))) \
    OP(sum_rows, ggml_sum_rows(ctx, X(32, 4, 3))) \
    OP(mean, ggml_mean(ctx, X(32, 4, 3))) \
    OP(cumsum, ggml_cumsum(ctx, X(32, 4, 3))) \
    OP(argmax, ggml_argmax(ctx, X(32, 4))) \
    OP(argsort, ggml_argsort(ctx, X(32, 4, 3), GGML_SORT_ORDER_ASC)) \
    OP(argsort_top_k, ggml_argsort_top_k(ctx, X(32, 4, 3), 5)) \
    OP(top_k, ggml_sum_rows(ctx, ggml_cast(ctx, ggml_top_k(ctx, X(32, 4, 3), 5), GGML_TYPE_F32))) \
    OP(count_equal, ggml_count_equal(ctx, IDS(3, 8, 4), IDS(2, 8, 4))) \
    OP(cross_entropy_loss, ggml_cross_entropy_loss(ctx, X(32, 4), FP(32, 4))) \
    OP(mul_mat, ggml_mul_mat(ctx, X(64, 5, 2), F(64, 3, 4))) \
    OP(mul_mat_second, ggml_mul_mat(ctx, F(64, 5, 2), X(64, 3, 4))) \
    OP(mul_mat_f16_second, ggml_mul_mat(ctx, H(64, 5, 2), X(64, 3, 4))) \
    OP(mul_mat_both, ggml_mul_mat(ctx, X(64, 5, 2), X(64, 3, 2))) \
    OP(mul_mat_id, ggml_mul_mat_id(ctx, X(64, 5, 3), F(64, 2, 4), IDS(3, 2, 4))) \
    OP(mul_mat_id_second, ggml_mul_mat_id(ctx, H(64, 5, 3), X(64, 2, 4), IDS(3, 2, 4))) \
    OP(out_prod, ggml_out_prod(ctx, X(32, 5, 2), F(7, 5, 2))) \
    OP(out_prod_second, ggml_out_prod(ctx, F(7, 5, 2), X(32, 5, 2))) \
    OP(rope, ggml_rope(ctx, X(32, 4, 3), IDS(50, 3), 16, GGML_ROPE_TYPE_NORMAL)) \
    OP(rope_inplace, ggml_rope_inplace(ctx, X(32, 4, 3), IDS(50, 3), 32, GGML_ROPE_TYPE_NEOX)) \
    OP(rope_ext, ggml_rope_ext(ctx, X(32, 4, 3), IDS(50, 3), FP(16), 32, GGML_ROPE_TYPE_NEOX, YARN)) \
    OP(rope_ext_back, ggml_rope_ext_back(ctx, X(32, 4, 3), IDS(50, 3), NULL, 32, GGML_ROPE_TYPE_NORMAL, YARN)) \
    OP(rope_multi, ggml_rope_multi(ctx, X(32, 4, 3), IDS(50, 12), NULL, 32, sections, GGML_ROPE_TYPE_MROPE, YARN)) \
    OP(rope_interleaved, ggml_rope_multi(ctx, X(32, 4, 3), IDS(50, 12), NULL, 32, sections, GGML_ROPE_TYPE_IMROPE, YARN)) \
    OP(rope_vision, ggml_rope_multi(ctx, X(32, 4, 3), IDS(50, 12), NULL, 16, sections, GGML_ROPE_TYPE_VISION, YARN)) \
    OP(soft_max_ext, ggml_soft_max_ext(ctx, X(32, 4, 3), F(32, 6), 0.5F, 0)) \
    OP(soft_max_ext_mask, ggml_soft_max_ext(ctx, F(32, 4, 3), X(32, 4), 0.5F, 8)) \
    OP(soft_max_ext_back, ggml_soft_max_ext_back(ctx, X(32, 4, 3), FP(32, 4, 3), 0.5F, 0)) \
    OP(silu_back, ggml_silu_back(ctx, X(32, 4, 3), X(32, 4, 3))) \
    OP(rms_norm_back, ggml_rms_norm_back(ctx, X(32, 4, 3), F(32, 4, 3), 1e-5F)) \
    OP(flash_attn_ext, ggml_flash_attn_ext(ctx, F(32, 3, 4), X(32, 9, 2), X(32, 9, 2), H(9, 3), 0.1F, 0, 0)) \
    OP(flash_attn_ext_capped, ggml_flash_attn_ext(ctx, X(32, 3, 4), H(32, 9, 2), H(32, 9, 2), H(9, 64), 0.1F, 8, 2)) \
    OP(win_part, ggml_win_part(ctx, X(32, 5, 4), 3)) \
    OP(win_unpart, ggml_win_unpart(ctx, X(32, 3, 3, 4), 5, 4, 3)) \
    OP(get_rel_pos, ggml_get_rel_pos(ctx, X(32, 7), 4, 4)) \
    OP(add_rel_pos, ggml_add_rel_pos(ctx, X(64, 6, 2), F(8, 3, 2, 2), F(8, 3, 2, 2))) \
    OP(conv_1d, ggml_conv_1d(ctx, H(3, 4, 5), X(32, 4), 2, 1, 2)) \
    OP(conv_1d_ph, ggml_conv_1d_ph(ctx, H(3, 4, 5), X(32, 4), 1, 1)) \
    OP(conv_1d_dw, ggml_conv_1d_dw(ctx, H(3, 1, 4), X(32, 4), 2, 1, 1)) \
    OP(conv_1d_kernel, ggml_conv_1d(ctx, X(32, 4, 5), F(40, 4), 1, 0, 1)) \
    OP(conv_2d, ggml_conv_2d(ctx, H(3, 2, 3, 5), X(32, 6, 3, 2), 2, 1, 1, 1, 1, 2)) \
    OP(conv_2d_kernel, ggml_conv_2d(ctx, X(32, 2, 3, 5), F(34, 6, 3), 1, 1, 0, 0, 1, 1)) \
    OP(conv_2d_direct, ggml_conv_2d_direct(ctx, F(3, 2, 3, 5), X(32, 6, 3, 2), 2, 1, 1, 1, 1, 2)) \
    OP(conv_2d_sk_p0, ggml_conv_2d_sk_p0(ctx, H(4, 2, 3, 5), X(32, 6, 3))) \
    OP(conv_2d_s1_ph, ggml_conv_2d_s1_ph(ctx, H(3, 3, 3, 5), X(32, 6, 3))) \
    OP(conv_2d_dw, ggml_conv_2d_dw(ctx, H(3, 3, 1, 4), X(32, 6, 4, 2), 1, 2, 1, 1, 1, 1)) \
    OP(conv_2d_dw_direct, ggml_conv_2d_dw_direct(ctx, F(3, 3, 1, 4), X(32, 6, 4, 2), 1, 2, 1, 1, 1, 1)) \
    OP(conv_3d, ggml_conv_3d(ctx, H(3, 2, 2, 6), X(32, 4, 3, 2), 2, 2, 1, 1, 1, 0, 1, 1, 1, 1)) \
    OP(conv_3d_direct, ggml_conv_3d_direct(ctx, F(3, 2, 2, 6), X(32, 4, 3, 4), 2, 1, 1, 1, 0, 1, 1, 1, 1, 2, 2, 3)) \
    OP(conv_transpose_1d, ggml_conv_transpose_1d(ctx, F(3, 5, 4), X(32, 4), 2, 0, 1)) \
    OP(conv_transpose_2d, ggml_conv_transpose_2d_p0(ctx, H(3, 2, 5, 3), X(32, 4, 3), 2)) \
    OP(im2col, ggml_im2col(ctx, H(3, 2, 3, 5), X(32, 6, 3, 2), 2, 1, 1, 1, 1, 2, true, GGML_TYPE_F16)) \
    OP(im2col_3d, ggml_im2col_3d(ctx, H(3, 2, 2, 6), X(32, 4, 3, 4), 2, 2, 1, 1, 1, 0, 1, 1, 1, 1, GGML_TYPE_F32)) \
    OP(pool_1d, ggml_pool_1d(ctx, X(32, 4, 3), GGML_OP_POOL_AVG, 3, 2, 1)) \
    OP(pool_2d_max, ggml_pool_2d(ctx, X(32, 6, 3, 2), GGML_OP_POOL_MAX, 3, 3, 2, 2, 1, 1)) \
    OP(pool_2d_avg, ggml_pool_2d(ctx, X(32, 6, 3, 2), GGML_OP_POOL_AVG, 2, 3, 2, 1, 0, 1)) \
    OP(upscale, ggml_upscale(ctx, X(32, 4, 3), 2, GGML_SCALE_MODE_NEAREST)) \
    OP(bilinear, ggml_interpolate(ctx, X(32, 4, 3), 21, 7, 3, 1, GGML_SCALE_MODE_BILINEAR)) \
    OP(bicubic, ggml_interpolate(ctx, X(32, 4, 3), 45, 7, 3, 1, GGML_SCALE_MODE_BICUBIC | GGML_SCALE_FLAG_ALIGN_CORNERS)) \
    OP(antialias, ggml_interpolate(ctx, X(32, 8, 3), 11, 3, 3, 1, GGML_SCALE_MODE_BILINEAR | GGML_SCALE_FLAG_ANTIALIAS)) \
    OP(ssm_conv, ggml_ssm_conv(ctx, X(32, 5, 2), F(4, 5))) \
    OP(solve_tri, ggml_solve_tri(ctx, ggml_add(ctx, ggml_tri(ctx, F(6, 6, 2), GGML_TRI_TYPE_LOWER), \
                                               ggml_diag(ctx, ggml_exp(ctx, FP(6, 1, 2)))), X(32, 6, 2), true, true, false)) \
    OP(mamba, ggml_ssm_scan(ctx, F(16, 1, 70, 3), F(1, 70, 5, 2), F(70, 5, 2), ggml_neg(ctx, FP(16, 70)), \
                            F(16, 1, 5, 2), F(16, 1, 5, 2), IDS(3, 2))) \
    OP(mamba2, ggml_ssm_scan(ctx, F(32, 70, 4, 3), F(70, 4, 5, 2), F(4, 5, 2), ggml_neg(ctx, FP(1, 4)), \
                             X(32, 2, 5, 2), X(32, 2, 5, 2), IDS(3, 2))) \
    OP(rwkv_wkv6, ggml_rwkv_wkv6(ctx, X(32, 2, 6), F(32, 2, 6), F(32, 2, 6), F(32, 2), FP(32, 2, 6), F(2048, 2))) \
    OP(gated_linear_attn, ggml_gated_linear_attn(ctx, X(32, 2, 6), F(32, 2, 6), F(32, 2, 6), FP(32, 2, 6), F(2048, 2), 0.25F)) \
    OP(rwkv_wkv7, ggml_rwkv_wkv7(ctx, F(32, 2, 6), FP(32, 2, 6), X(32, 2, 6), F(32, 2, 6), UNIT(32, 2, 6), \
                                 UNIT(32, 2, 6), F(2048, 2))) \
    OP(gated_delta_net, DELTA_NET(2, 2, 1, 1, 5)) \
    OP(gated_delta_net_by_row, DELTA_NET(4, 2, 32, 1, 5)) \
    OP(gated_delta_net_shared_keys, DELTA_NET(2, 1, 1, 1, 5)) \
    OP(gated_delta_net_snapshots, DELTA_NET(4, 2, 1, 3, 5)) \
    OP(gated_delta_net_few_tokens, DELTA_NET(4, 2, 1, 3, 2))

#define UNIT(...) ggml_l2_norm(ctx, F(__VA_ARGS__), 1e-6F)
#define DELTA_NET(key_heads, key_sequences, gates, snapshots, n) \
    ggml_gated_delta_net(ctx, UNIT(32, key_heads, n, key_sequences), UNIT(32, key_heads, n, key_sequences), X(32, 4, n, 2), \
                         ggml_neg(ctx, FP(gates, 4, n, 2)), FP(1, 4, n, 2), F(4096, snapshots, 2))
