// Attention on Hopper's tensor cores. Each work-group stays on its compute unit and takes stretch after stretch, of 64
// rows for each of its two multiplying warpgroups. A warpgroup starts the scores of the next keys together with the
// weighted sum of the last, and works out the weights while those two, and then the other warpgroup's, run. So keys and
// values share a ring, in the order K0, K1, V0, K2, V1 and so on.
#include "hopper.cl"
#define COPIERS WARPGROUP
#include "attention_fragments.cl"

#define ROWS 128
#define QUERY_BYTES (ROWS * PANELS(HEAD) * 128)
#define STAGE_BYTES (KEYS * PANELS(HEAD > VALUES ? HEAD : VALUES) * 128)

/// `successors` has the stretch that the same work-group takes after each, or -1.
#define EACH_STRETCH(round, number)                                                                         \
  _Pragma("nounroll") for (int round = 0, number = get_group_id(0), next = successors[number]; number >= 0; \
                           ++round, number = next, next = successors[max(number, 0)])

/// A stretch without keys still gets a tile, all of it hidden.
INLINE int last_tile_of(Stretch stretch) {
  return stretch.start + max(stretch.end - stretch.start - 1, 0) / KEYS * KEYS;
}

INLINE void copy_cache(const AttentionParams* p, Ring ring, uint turn, bool takes_keys, SOURCE data, SOURCE table,
                       Stretch stretch, int first_key) {
  int rows_at[KEYS * 8 / COPIERS];
  place_keys(p, takes_keys ? p->k : p->v, takes_keys ? p->k_strides : p->v_strides, table, stretch, first_key, rows_at);
  copy_rows(await_free(ring, turn), data, rows_at, KEYS, takes_keys ? p->head_size : p->value_size,
            takes_keys ? HEAD : VALUES);
  hand_over(ring, turn);
}

INLINE void copy_stretches(const AttentionParams* p, SOURCE q, SOURCE k, SOURCE v, SOURCE lengths, SOURCE table,
                           global const int* successors, Ring queries, Ring ring) {
  uint turn = 0;
  EACH_STRETCH(round, number) {
    const Stretch stretch = numbered_stretch(p, lengths, number, ROWS, KEYS);
    copy_cache(p, ring, turn++, true, k, table, stretch, stretch.start);
    int rows_at[ROWS * 8 / COPIERS];
    EACH(i, ROWS * 8 / COPIERS) {
      const int row = min(stretch.first_row + (int)COPIER / 8 + i * (COPIERS / 8), stretch.last_row);
      rows_at[i] = p->q.offset + row_at(p, p->q_strides, stretch.head, row);
    }
    copy_rows(await_free(queries, round), q, rows_at, ROWS, p->head_size, HEAD);
    hand_over(queries, round);
    const int last_tile = last_tile_of(stretch);
    _Pragma("nounroll") for (int first_key = stretch.start; first_key <= last_tile; first_key += KEYS) {
      if (first_key < last_tile) copy_cache(p, ring, turn++, true, k, table, stretch, first_key + KEYS);
      copy_cache(p, ring, turn++, false, v, table, stretch, first_key);
    }
  }
  __asm__ volatile("cp.async.wait_all;" : : : "memory");
}

INLINE void start_scores(float scores[KEYS / 8][4], uint queries, uint keys) {
  BEGIN_PRODUCTS;
  EACH(step, HEAD / 16) {
    MULTIPLY_KEYS(scores, describe_step(queries, ROWS, step / 4 * ROWS * 128 + step % 4 * 32),
                  describe_step(keys, KEYS, step / 4 * KEYS * 128 + step % 4 * 32), step > 0);
  }
  COMMIT_PRODUCTS;
}

INLINE void start_sums(float sums[VALUES / 8][4], const uint4* weights, uint values) {
  pin_sums(sums, VALUES / 8);
  BEGIN_PRODUCTS;
  EACH(step, KEYS / 16) MULTIPLY_VALUES(sums, weights[step], describe_step(values, KEYS, step * 16 * 128), true);
  COMMIT_PRODUCTS;
}

INLINE void narrow_weights(float scores[KEYS / 8][4], uint4* weights) {
  EACH(step, KEYS / 16) {
    const uint4 fragment = weight_fragment(scores, step);
    uint x = fragment.x, y = fragment.y, z = fragment.z, w = fragment.w;
    __asm__ volatile("" : "+r"(x), "+r"(y), "+r"(z), "+r"(w) : : "memory");
    weights[step] = (uint4)(x, y, z, w);
  }
}

INLINE void attend(const AttentionParams* p, SOURCE mask, SOURCE lengths, TARGET dst, global float4* partials,
                   global const int* successors, Ring queries, Ring ring, uint team, local uint4* panel) {
  uint turn = 0;
  if (team == 1) pass_turn(team);
  EACH_STRETCH(round, number) {
    const Stretch stretch = numbered_stretch(p, lengths, number, ROWS, KEYS);
    const int row = stretch.first_row + (ITEM / 32 - 4) * 16;
    Softmax softmax = start_softmax(p, stretch, row);
    float scores[KEYS / 8][4], sums[VALUES / 8][4] = {0};
    uint4 weights[KEYS / 16];

    const uint own_queries = await_full(queries, round) + team * 64 * 128;
    const uint keys = await_full(ring, turn);
    await_turn(team);
    start_scores(scores, own_queries, keys);
    pass_turn(team);
    AWAIT_PRODUCTS_BUT(0);
    pin_sums(scores, KEYS / 8);
    release(ring, turn++);
    weigh(p, mask, &softmax, stretch.start, scores);
    narrow_weights(scores, weights);
    await_full(ring, turn);

    _Pragma("nounroll") for (int first_key = stretch.start + KEYS; first_key < stretch.end; first_key += KEYS) {
      const uint values = await_full(ring, turn + 1);
      await_turn(team);
      start_scores(scores, own_queries, buffer_at(ring, turn));
      start_sums(sums, weights, values);
      pass_turn(team);
      AWAIT_PRODUCTS_BUT(1);
      pin_sums(scores, KEYS / 8);
      release(ring, turn++);
      const float2 factors = weigh(p, mask, &softmax, first_key, scores);
      pin_sums(scores, KEYS / 8);
      // The loop in here also keeps the assembler from waiting for the sums before it works out the weights.
      await_full(ring, turn + 1);
      AWAIT_PRODUCTS_BUT(0);
      pin_sums(sums, VALUES / 8);
      release(ring, turn++);
      rescale(factors, sums);
      narrow_weights(scores, weights);
    }

    release(queries, round);
    start_sums(sums, weights, buffer_at(ring, turn));
    AWAIT_PRODUCTS_BUT(0);
    pin_sums(sums, VALUES / 8);
    release(ring, turn++);
    finish_rows(p, dst, partials, stretch, row, &softmax, sums, panel);
  }
  if (team == 0) await_turn(team);
}

KERNEL attention_wgmma(ATTENTION_ARGUMENTS) {
  SPECIALIZE
  local uint4 memory[(QUERY_STAGES * QUERY_BYTES + STAGES * STAGE_BYTES + 8 * PANEL_BYTES) / 16 + QUERY_STAGES + STAGES]
      __attribute__((aligned(1024)));
  local uint4* panels = memory + (QUERY_STAGES * QUERY_BYTES + STAGES * STAGE_BYTES) / 16;
  const Ring queries = {(uint)(size_t)memory, (uint)(size_t)panels + 8 * PANEL_BYTES, QUERY_STAGES, QUERY_BYTES};
  const Ring ring = {queries.buffers + QUERY_STAGES * QUERY_BYTES, queries.barriers + QUERY_STAGES * 16, STAGES,
                     STAGE_BYTES};
  start_ring(queries, COPIERS, 8);
  start_ring(ring, COPIERS, 8);
  SYNC_GROUP;
  const uint warpgroup = warpgroup_number();
  if (warpgroup == 0) {
    SHED_REGISTERS;
    copy_stretches(&p, q, k, v, lengths, table, successors, queries, ring);
  } else {
    GAIN_REGISTERS;
    attend(&p, mask, lengths, dst, partials, successors, queries, ring, warpgroup - 1,
           panels + (ITEM / 32 - 4) * (PANEL_BYTES / 16));
  }
}
