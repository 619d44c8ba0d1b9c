// A work-group takes ROWS rows of one KV head and a slab of the output's channels through their keys, KEYS at a time,
// with an online softmax. Its work-items form DOWN by ACROSS. Each holds ITEM_ROWS rows, and of those every ACROSS-th
// score and output quad. Where such groups are too few, each takes a part of the keys, and `attention_join` follows.
#include "access.cl"

#define DOWN (GROUP / ACROSS)
#define ROWS (DOWN * ITEM_ROWS)
#define KEYS (ACROSS * ITEM_KEYS)
#define SLAB_QUADS (ACROSS * ITEM_QUADS)
// Odd pitches, in quads, spread neighbouring rows over the banks.
#define DEPTH_PITCH (DEPTH_QUADS + 1)
#define WEIGHT_PITCH (KEYS / 4 + 1)

#define EACH(i, count) UNROLL for (int i = 0; i < (count); ++i)
/// The group shares out `count` elements.
#define SHARED(i, count) \
  UNROLL for (int turn = 0, i = ITEM; turn < ((count) + GROUP - 1) / GROUP; ++turn, i += GROUP) if (i < (count))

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

INLINE float4 cache_quad(const AttentionParams* p, Access cache, AttentionStrides strides, SOURCE data, SOURCE table,
                         Head head, int key, int end, int channel, int channels) {
  if (key >= end || channel >= channels) return 0;
  return load(cache, data, key_at(p, strides, table, head, key) + channel * strides.channel, strides.channel,
              channels - channel);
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

KERNEL attention(SOURCE q, SOURCE k, SOURCE v, SOURCE mask, SOURCE lengths, SOURCE table, TARGET dst,
                 global float4* partials, AttentionParams p) {
  SPECIALIZE
  local float4 staged[STAGED_QUADS];  // A stretch of the channels of q and k, or VALUE_KEYS rows of v.
  local float4 weights[ROWS * WEIGHT_PITCH];
  local float exchanged[ROWS * (ACROSS + 1)];

  int number = get_group_id(0);
  const int slab = peel(&number, p.slabs) * SLAB_QUADS;
  const int part = peel(&number, p.parts);
  // The late rows go first, since a causal mask gives them more keys.
  const int first_row = (p.row_tiles.divisor - 1 - peel(&number, p.row_tiles)) * ROWS;
  const int last_row = min(first_row + ROWS, (int)p.head_rows.divisor) - 1;
  Head head = find_head(&p, number);
  if (p.ragged) head.length = ((global const int*)lengths)[p.lengths_offset + head.sequence * p.lengths_stride];
  int start = visible_keys(&p, head, first_row).x;
  int end = visible_keys(&p, head, last_row).y;
  const int part_keys = (quotient((end - start + KEYS - 1) / KEYS + p.parts.divisor - 1, p.parts)) * KEYS;
  start += part * part_keys;
  end = min(end, start + part_keys);

  const int column = ITEM % ACROSS;
  const int own_row = ITEM / ACROSS * ITEM_ROWS;
  float peaks[ITEM_ROWS];
  float totals[ITEM_ROWS];  // Of this work-item's own keys.
  float4 sums[ITEM_ROWS][ITEM_QUADS];
  EACH(i, ITEM_ROWS) {
    peaks[i] = -INFINITY;
    totals[i] = 0;
    EACH(j, ITEM_QUADS) sums[i][j] = 0;
  }

  for (int first_key = start; first_key < end; first_key += KEYS) {
    float scores[ITEM_ROWS][ITEM_KEYS];
    EACH(i, ITEM_ROWS) EACH(j, ITEM_KEYS) scores[i][j] = 0;
    for (int depth = 0; depth < p.head_size; depth += 4 * DEPTH_QUADS) {
      SHARED(i, ROWS * DEPTH_QUADS) {
        const int channel = depth + i % DEPTH_QUADS * 4;
        const int at = row_at(&p, p.q_strides, head, min(first_row + i / DEPTH_QUADS, last_row));
        staged[i / DEPTH_QUADS * DEPTH_PITCH + i % DEPTH_QUADS] =
            load(p.q, q, at + min(channel, p.head_size - 1) * p.q_strides.channel, p.q_strides.channel,
                 p.head_size - channel);
      }
      SHARED(i, KEYS * DEPTH_QUADS) {
        staged[(ROWS + i / DEPTH_QUADS) * DEPTH_PITCH + i % DEPTH_QUADS] =
            cache_quad(&p, p.k, p.k_strides, k, table, head, first_key + i / DEPTH_QUADS, end,
                       depth + i % DEPTH_QUADS * 4, p.head_size);
      }
      SYNC_GROUP;
      EACH(quad_index, DEPTH_QUADS) EACH(j, ITEM_KEYS) {
        const float4 key = staged[(ROWS + column + j * ACROSS) * DEPTH_PITCH + quad_index];
        EACH(i, ITEM_ROWS) {
          const float4 query = staged[(own_row + i) * DEPTH_PITCH + quad_index];
          scores[i][j] = scores[i][j] + query.x * key.x + query.y * key.y + query.z * key.z + query.w * key.w;
        }
      }
      SYNC_GROUP;
    }

    EACH(i, ITEM_ROWS) {
      const int row = min(first_row + own_row + i, last_row);
      const int2 visible = visible_keys(&p, head, row);
      const int mask_row = row_at(&p, p.mask_strides, head, row);
      float peak = peaks[i];
      EACH(j, ITEM_KEYS) {
        const int key = first_key + column + j * ACROSS;
        const bool is_visible = key >= visible.x && key < visible.y;
        scores[i][j] = is_visible ? masked_score(&p, mask, mask_row, key, scores[i][j]) : -INFINITY;
        peak = fmax(peak, scores[i][j]);
      }
      exchanged[(own_row + i) * (ACROSS + 1) + column] = peak;
    }
    SYNC_GROUP;
    EACH(i, ITEM_ROWS) {
      float peak = peaks[i];
      EACH(other, ACROSS) peak = fmax(peak, exchanged[(own_row + i) * (ACROSS + 1) + other]);
      const float shift = shift_for(peak);
      const float factor = exp(peaks[i] - shift);
      peaks[i] = peak;
      totals[i] *= factor;
      EACH(j, ITEM_QUADS) sums[i][j] *= factor;
      EACH(j, ITEM_KEYS) {
        const float weight = exp(scores[i][j] - shift);
        totals[i] += weight;
        ((local float*)(weights + (own_row + i) * WEIGHT_PITCH))[column + j * ACROSS] = weight;
      }
    }

    for (int done = 0; done < KEYS; done += VALUE_KEYS) {
      SHARED(i, VALUE_KEYS * SLAB_QUADS) {
        staged[i] = cache_quad(&p, p.v, p.v_strides, v, table, head, first_key + done + i / SLAB_QUADS, end,
                               (slab + i % SLAB_QUADS) * 4, p.value_size);
      }
      SYNC_GROUP;
      EACH(quad_index, VALUE_KEYS / 4) EACH(j, ITEM_QUADS) {
        local const float4* values = staged + 4 * quad_index * SLAB_QUADS + column + j * ACROSS;
        EACH(i, ITEM_ROWS) {
          const float4 weight = weights[(own_row + i) * WEIGHT_PITCH + done / 4 + quad_index];
          sums[i][j] = sums[i][j] + weight.x * values[0] + weight.y * values[SLAB_QUADS] +
                       weight.z * values[2 * SLAB_QUADS] + weight.w * values[3 * SLAB_QUADS];
        }
      }
      SYNC_GROUP;
    }
  }

  EACH(i, ITEM_ROWS) exchanged[(own_row + i) * (ACROSS + 1) + column] = totals[i];
  SYNC_GROUP;
  EACH(i, ITEM_ROWS) {
    const int row = first_row + own_row + i;
    if (row > last_row) continue;
    float total = 0;
    EACH(other, ACROSS) total += exchanged[(own_row + i) * (ACROSS + 1) + other];
    const int place = part_at(&p, head, row, part);
    if (p.is_split && slab + column == 0)
      ((global float2*)partials)[p.states_offset + place] = (float2)(peaks[i], total);
    EACH(j, ITEM_QUADS) {
      const int quad_index = slab + column + j * ACROSS;
      if (quad_index >= p.value_quads.divisor) continue;
      if (p.is_split) {
        partials[place * p.value_quads.divisor + quad_index] = sums[i][j];
      } else {
        store_row_quad(&p, dst, head, row, quad_index, sums[i][j], total);
      }
    }
  }
}

/// A work-item for each quad of `dst`.
KERNEL attention_join(global const float4* partials, TARGET dst, AttentionParams p) {
  SPECIALIZE
  int number = get_group_id(0) * GROUP + ITEM;
  if (number >= p.all_quads) return;
  const int quad_index = peel(&number, p.value_quads);
  const int row = peel(&number, p.head_rows);
  const Head head = find_head(&p, number);
  const int first = part_at(&p, head, row, 0);
  global const float2* states = (global const float2*)partials + p.states_offset + first;
  float peak = -INFINITY;
  for (int part = 0; part < p.parts.divisor; ++part) peak = fmax(peak, states[part].x);
  float total = 0;
  float4 sums = 0;
  for (int part = 0; part < p.parts.divisor; ++part) {
    const float factor = exp(states[part].x - shift_for(peak));
    total += factor * states[part].y;
    sums += factor * partials[(first + part) * p.value_quads.divisor + quad_index];
  }
  store_row_quad(&p, dst, head, row, quad_index, sums, total);
}
