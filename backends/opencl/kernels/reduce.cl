// Reductions among the LANES work-items of a team. Team mates are LANE_STEP apart in the work-group. The order of the
// operations is fixed, so the same input gives the same bits.
#include "prelude.cl"

enum { kMax, kAdd, kAddIntegers };

INLINE int team_lane(void) {
  return ITEM / LANE_STEP % LANES;
}

INLINE int team_in_group(void) {
  return LANE_STEP == 1 ? ITEM / LANES : ITEM % LANE_STEP;
}

INLINE float combine(int operation, float a, float b) {
  if (operation == kAddIntegers) return as_float(as_uint(a) + as_uint(b));
  return operation == kMax ? fmax(a, b) : a + b;
}

#if PTX && LANE_STEP == 1
INLINE float reduce_in_warp(int operation, float value, int lanes) {
  UNROLL for (int distance = 16; distance > 0; distance /= 2) {
    if (distance >= lanes) continue;
    float other;
    __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=f"(other) : "f"(value), "r"(distance));
    value = combine(operation, value, other);
  }
  return value;
}
#endif

/// Every work-item of the group calls this and gets its team's result. `scratch` holds GROUP values.
INLINE float reduce(int operation, float value, local float* scratch) {
  const uint item = ITEM;
#if PTX && LANE_STEP == 1
  value = reduce_in_warp(operation, value, LANES);
#if LANES > 32
  if (item % 32 == 0) scratch[item / 32] = value;
  SYNC_GROUP;
  value = reduce_in_warp(operation, scratch[item / LANES * (LANES / 32) + item % (LANES / 32)], LANES / 32);
  SYNC_GROUP;
#endif
#elif SUB_GROUPS && LANES == GROUP && GROUP > 1
  // OpenCL does not say which work-items form a sub-group, so only a team that is the whole work-group can use them.
  if (operation == kMax) value = sub_group_reduce_max(isnan(value) ? -INFINITY : value);
  if (operation == kAdd) value = sub_group_reduce_add(value);
  if (operation == kAddIntegers) value = as_float(sub_group_reduce_add(as_uint(value)));
  if (get_sub_group_local_id() == 0) scratch[get_sub_group_id()] = value;
  SYNC_GROUP;
  value = scratch[0];
  for (uint other = 1; other < get_num_sub_groups(); ++other) value = combine(operation, value, scratch[other]);
  SYNC_GROUP;
#elif LANES > 1
  scratch[item] = value;
  SYNC_GROUP;
  for (int distance = LANES / 2; distance > 0; distance /= 2) {
    if (team_lane() < distance) scratch[item] = combine(operation, scratch[item], scratch[item + distance * LANE_STEP]);
    SYNC_GROUP;
  }
  value = scratch[item - team_lane() * LANE_STEP];
  SYNC_GROUP;
#endif
  return value;
}
