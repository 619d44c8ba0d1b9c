// Attention on NVIDIA's tensor cores from Ampere on. The warps of a work-group share STAGES buffers of keys and values.
// Decoding has few rows and waits on memory, so there a work-group is one warp, with as many bytes in flight as fit.
#define COPIERS GROUP
#include "attention_fragments.cl"
#include "mma.cl"

#define KEY_BYTES (KEYS * PANELS(HEAD) * 128)
#define STAGE_BYTES (KEY_BYTES + KEYS * PANELS(VALUES) * 128)

INLINE void copy_stage(const AttentionParams* p, SOURCE k, SOURCE v, SOURCE table, Stretch stretch, int first_key,
                       uint stage) {
  if (first_key < stretch.end) {
    int keys_at[KEYS * 8 / COPIERS], values_at[KEYS * 8 / COPIERS];
    place_keys(p, p->k, p->k_strides, table, stretch, first_key, keys_at);
    place_keys(p, p->v, p->v_strides, table, stretch, first_key, values_at);
    copy_rows(stage, k, keys_at, KEYS, p->head_size, HEAD);
    copy_rows(stage + KEY_BYTES, v, values_at, KEYS, p->value_size, VALUES);
  }
  COMMIT_COPIES;
}

INLINE void load_queries(const AttentionParams* p, SOURCE q, Stretch stretch, int row, uint queries[HEAD / 16][4]) {
  EACH(lower, 2) {
    const int at = row_at(p, p->q_strides, stretch.head, min(row + (int)LANE / 4 + 8 * lower, stretch.last_row));
    global const uint* pairs = (global const uint*)((global const ushort*)q + (p->q.offset + at)) + LANE % 4;
    EACH(j, HEAD / 8) queries[j / 2][j % 2 * 2 + lower] = 8 * j < p->head_size ? pairs[4 * j] : 0;
  }
}

KERNEL attention_mma(ATTENTION_ARGUMENTS) {
  SPECIALIZE
  local uint4 memory[STAGES * STAGE_BYTES / 16] __attribute__((aligned(128)));
  const uint first_stage = (uint)(size_t)memory;
  const Stretch stretch = numbered_stretch(&p, lengths, get_group_id(0), GROUP / 2, KEYS);
  const int row = stretch.first_row + ITEM / 32 * 16;
  uint queries[HEAD / 16][4];
  load_queries(&p, q, stretch, row, queries);
  _Pragma("nounroll") for (int s = 0; s < STAGES - 1; ++s) {
    copy_stage(&p, k, v, table, stretch, stretch.start + s * KEYS, first_stage + s * STAGE_BYTES);
  }

  Softmax softmax = start_softmax(&p, stretch, row);
  float sums[VALUES / 8][4] = {0};
  uint stage = first_stage, spent = first_stage + (STAGES - 1) * STAGE_BYTES;
  _Pragma("nounroll") for (int first_key = stretch.start; first_key < stretch.end; first_key += KEYS) {
    SYNC_GROUP;
    copy_stage(&p, k, v, table, stretch, first_key + (STAGES - 1) * KEYS, spent);
    AWAIT_ALL_BUT(STAGES - 1);
    SYNC_GROUP;
    float scores[KEYS / 8][4] = {0};
    EACH(step, HEAD / 16) EACH(j, KEYS / 16) {
      const uint address = chunk_address(LANE / 16 * 8 + LANE % 8, 2 * step + LANE / 8 % 2, 8, KEYS);
      const uint4 keys = load_matrices(stage + address + j * 16 * 128, false);
      mma(scores[2 * j], vload4(0, queries[step]), keys.lo);
      mma(scores[2 * j + 1], vload4(0, queries[step]), keys.hi);
    }
    rescale(weigh(&p, mask, &softmax, first_key, scores), sums);
    EACH(step, KEYS / 16) {
      const uint4 weights = weight_fragment(scores, step);
      EACH(j, VALUES / 16) {
        const uint address = chunk_address(LANE % 16, 2 * j + LANE / 16, 8, KEYS);
        const uint4 values = load_matrices(stage + KEY_BYTES + address + step * 16 * 128, true);
        mma(sums[2 * j], weights, values.lo);
        mma(sums[2 * j + 1], weights, values.hi);
      }
    }
    spent = stage;
    stage = stage == first_stage + (STAGES - 1) * STAGE_BYTES ? first_stage : stage + STAGE_BYTES;
  }
  SYNC_GROUP;
  finish_rows(&p, dst, partials, stretch, row, &softmax, sums, memory + ITEM / 32 * (PANEL_BYTES / 16));
}
