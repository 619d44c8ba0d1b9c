// What the attention kernels share: where rows and keys lie, which keys a row sees, and how the work is cut up.
#include "access.cl"
#include "attention_params.h"

#define ATTENTION_ARGUMENTS                                                                                     \
  SOURCE q, SOURCE k, SOURCE v, SOURCE mask, SOURCE lengths, SOURCE table, TARGET dst, global float4 *partials, \
      global const int *restrict successors, AttentionParams p

typedef struct {
  int number;  ///< Over all sequences.
  int sequence;
  int kv_head;
  int length;
} Head;

INLINE Head find_head(const AttentionParams* p, int number) {
  Head head = {number, number, 0, p->keys};
  head.kv_head = peel(&head.sequence, p->kv_heads);
  return head;
}

/// In `q`, `mask` or `dst`.
INLINE int row_at(const AttentionParams* p, AttentionStrides strides, Head head, int row) {
  const int member = peel(&row, p->group);
  return head.sequence * strides.sequence + (head.kv_head * (int)p->group.divisor + member) * strides.head +
         row * strides.position;
}

/// In `k` or `v`.
INLINE int key_at(const AttentionParams* p, AttentionStrides strides, SOURCE table, Head head, int key) {
  int page = head.sequence;
  if (p->paged) {
    int entry = key;
    key = peel(&entry, p->page_size);
    page = ((global const int*)table)[p->table_offset + head.sequence * p->table_stride + entry * p->table_step];
  }
  return page * strides.sequence + head.kv_head * strides.head + key * strides.position;
}

/// The first and the end. Neither falls as the row rises.
INLINE int2 visible_keys(const AttentionParams* p, Head head, int row) {
  const int position = quotient(row, p->group) + (p->from_end ? head.length - p->queries : 0);
  return (int2)(clamp(position - p->behind, 0, head.length), clamp(position + p->ahead, 0, head.length));
}

INLINE float masked_score(const AttentionParams* p, SOURCE mask, int mask_row, int key, float product) {
  float score = product * p->scale;
  if (p->softcap > 0) score = p->softcap * tanh(score / p->softcap);
  if (!p->has_mask) return score;
  const float given = load(p->mask, mask, mask_row + key * p->mask_strides.channel, 0, 1).x;
  return p->mask_adds ? score + given : given != 0 ? score : -INFINITY;
}

/// While every key so far is hidden, the weights must be 0 and not NaN.
INLINE float shift_for(float peak) {
  return peak == -INFINITY ? 0 : peak;
}

INLINE void store_row_quad(const AttentionParams* p, TARGET dst, Head head, int row, int quad_index, float4 sums,
                           float total) {
  const int step = p->dst_strides.channel;
  store(p->dst, dst, row_at(p, p->dst_strides, head, row) + 4 * quad_index * step, step, p->value_size - 4 * quad_index,
        total == 0 ? (float4)0 : sums / total);
}

/// Of a row's part, among the states and the rows of partial sums.
INLINE int part_at(const AttentionParams* p, Head head, int row, int part) {
  return (head.number * p->head_rows.divisor + row) * p->parts.divisor + part;
}

/// Some rows of a KV head, and their keys or a part of them.
typedef struct {
  Head head;
  int first_row;
  int last_row;
  int part;
  int start;
  int end;
} Stretch;

/// Heads go in bands whose keys share the cache. In each, the late rows go first, since a causal mask gives them more
/// keys. A part has whole tiles of `keys`.
INLINE Stretch numbered_stretch(const AttentionParams* p, SOURCE lengths, int number, int rows, int keys) {
  Stretch stretch;
  stretch.part = peel(&number, p->parts);
  const int in_band = peel(&number, p->band_heads);
  stretch.first_row = (p->row_tiles.divisor - 1 - peel(&number, p->row_tiles)) * rows;
  stretch.last_row = min(stretch.first_row + rows, (int)p->head_rows.divisor) - 1;
  Head head = find_head(p, number * p->band_heads.divisor + in_band);
  if (p->ragged) head.length = ((global const int*)lengths)[p->lengths_offset + head.sequence * p->lengths_stride];
  stretch.head = head;
  const int start = visible_keys(p, head, stretch.first_row).x, end = visible_keys(p, head, stretch.last_row).y;
  const int part_keys = quotient((end - start + keys - 1) / keys + p->parts.divisor - 1, p->parts) * keys;
  stretch.start = start + stretch.part * part_keys;
  stretch.end = min(end, stretch.start + part_keys);
  return stretch;
}
