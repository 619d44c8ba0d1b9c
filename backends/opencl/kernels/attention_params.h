// The arguments of the attention kernels.
// NOLINTBEGIN(modernize-use-using, modernize-avoid-c-arrays, performance-enum-size)
#ifndef LAYERCHECK_OPENCL_ATTENTION_PARAMS_H
#define LAYERCHECK_OPENCL_ATTENTION_PARAMS_H
#include "params.h"

typedef struct {
  int sequence;  ///< Or page.
  int head;
  int position;
  int channel;
} AttentionStrides;

/// The rows of a KV head go by query, then by the heads that share it.
typedef struct {
  Access q;
  Access k;
  Access v;
  Access mask;
  Access dst;
  AttentionStrides q_strides;
  AttentionStrides k_strides;
  AttentionStrides v_strides;
  AttentionStrides mask_strides;
  AttentionStrides dst_strides;
  int queries;
  int keys;
  int head_size;
  int value_size;
  float scale;
  float softcap;
  int is_plain;  ///< A score is just a positive multiple of its product.
  int from_end;  ///< The last query lies at the last key.
  int behind;    ///< A query sees so many keys before its position,
  int ahead;     ///< and so many from there on.
  int has_mask;
  int mask_adds;
  int ragged;
  int lengths_offset;
  int lengths_stride;
  int paged;
  int table_offset;
  int table_stride;
  int table_step;
  Divider page_size;
  Divider group;
  Divider kv_heads;
  Divider head_rows;
  Divider band_heads;
  Divider row_tiles;
  Divider slabs;
  Divider parts;
  Divider value_quads;
  int is_split;
  int all_quads;      ///< Of `dst`.
  int states_offset;  ///< In pairs of floats.
} AttentionParams;

#endif
// NOLINTEND(modernize-use-using, modernize-avoid-c-arrays, performance-enum-size)
