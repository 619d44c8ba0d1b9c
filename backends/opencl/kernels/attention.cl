// A work-group takes ROWS rows of one KV head and a slab of the output's channels through their keys, KEYS at a time,
// with an online softmax. Its work-items form DOWN by ACROSS. Each holds ITEM_ROWS rows, and of those every ACROSS-th
// score and output quad. Where such groups are too few, each takes a part of the keys, and `attention_join` follows.
#include "attention_rows.cl"

#define DOWN (GROUP / ACROSS)
#define ROWS (DOWN * ITEM_ROWS)
#define KEYS (ACROSS * ITEM_KEYS)
#define SLAB_QUADS (ACROSS * ITEM_QUADS)
// Odd pitches, in quads, spread neighbouring rows over the banks.
#define DEPTH_PITCH (DEPTH_QUADS + 1)
#define WEIGHT_PITCH (KEYS / 4 + 1)

/// The group shares out `count` elements.
#define SHARED(i, count) \
  UNROLL for (int turn = 0, i = ITEM; turn < ((count) + GROUP - 1) / GROUP; ++turn, i += GROUP) if (i < (count))

INLINE float4 cache_quad(const AttentionParams* p, Access cache, AttentionStrides strides, SOURCE data, SOURCE table,
                         Head head, int key, int end, int channel, int channels) {
  if (key >= end || channel >= channels) return 0;
  return load(cache, data, key_at(p, strides, table, head, key) + channel * strides.channel, strides.channel,
              channels - channel);
}

KERNEL attention(ATTENTION_ARGUMENTS) {
  SPECIALIZE
  local float4 staged[STAGED_QUADS];  // A stretch of the channels of q and k, or VALUE_KEYS rows of v.
  local float4 weights[ROWS * WEIGHT_PITCH];
  local float exchanged[ROWS * (ACROSS + 1)];

  int number = get_group_id(0);
  const int slab = peel(&number, p.slabs) * SLAB_QUADS;
  const Stretch stretch = numbered_stretch(&p, lengths, number, ROWS, KEYS);
  const Head head = stretch.head;
  const int first_row = stretch.first_row, last_row = stretch.last_row, end = stretch.end;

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

  for (int first_key = stretch.start; first_key < end; first_key += KEYS) {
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
    const int place = part_at(&p, head, row, stretch.part);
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
