// The Winograd transforms. A work-item takes one tile of one channel and computes down * patch * across^T in f32.
// `to_points` serves inputs and filters (a filter is an image of one tile); `from_points` serves outputs.
#include "access.cl"
#include "activation.cl"
#include "product_params.h"

// SPECIALIZE takes effect only once everything is unrolled and inlined, which here took compilers seconds. So the sizes
// and types are macros, which are numbers unless GENERAL.
#if GENERAL
#define EACH_POINT(i, count) _Pragma("nounroll") for (int i = 0; i < (count); ++i)
#else
#define EACH_POINT EACH
#endif

typedef float Patch[kWinogradSide][kWinogradSide];

typedef struct {
  int channel;
  int y;
  int x;
  int image_at;
  int points_at;
} TilePlace;

INLINE TilePlace item_tile(const WinogradParams* p) {
  int slow = get_global_id(0);
  const int fast = peel(&slow, p->fastest);
  int image = p->first_tile + (p->channels_first ? slow : fast);
  int tile = peel(&image, p->image_tiles);
  TilePlace place;
  place.channel = p->channels_first ? fast : slow;
  place.points_at = (uint)image * p->point_image_stride + (uint)tile * p->point_tile_stride +
                    place.channel * p->point_channel_stride - p->point_origin;
  place.x = peel(&tile, p->tiles_across) * p->step_x - p->left;
  place.y = tile * p->step_y - p->top;
  place.image_at = pixel_at(p->image_strides, image, place.channel, place.y, place.x);
  return place;
}

/// out[output][line] = the sum over inputs of matrix[output][input] * in[line][input]. Twice gives the 2-D transform.
#define TRANSFORM_LINES(by, inputs, outputs, lines, in, out)                                                 \
  EACH_POINT(line, lines) EACH_POINT(output, outputs) {                                                      \
    float sum = -0.0f; /* Adding to this changes nothing, so the compiler may drop it. */                    \
    EACH_POINT(input, inputs) {                                                                              \
      const float factor = by.matrix[output * kWinogradSide + input], more = factor * in[line][input] + sum; \
      sum = factor != 0 ? more : sum;                                                                        \
    }                                                                                                        \
    out[output][line] = sum;                                                                                 \
  }
#define TRANSFORM(patch)                                                               \
  Patch turned;                                                                        \
  TRANSFORM_LINES(p.across, ACROSS_INPUTS, ACROSS_OUTPUTS, DOWN_INPUTS, patch, turned) \
  TRANSFORM_LINES(p.down, DOWN_INPUTS, DOWN_OUTPUTS, ACROSS_OUTPUTS, turned, patch)

/// The bits of an f32, f16 or bf16.
INLINE float widen_float(int type, uint bits) {
  return type == kTypeF16 ? widen_halves((uint4)bits).x : as_float(type == kTypeF32 ? bits : bits << 16);
}

#if TO_POINTS
KERNEL to_points(SOURCE image, TARGET points, WinogradParams p) {
  SPECIALIZE
  if (get_global_id(0) >= (uint)p.count) return;
  const TilePlace place = item_tile(&p);
  uint bits[kWinogradSide][kWinogradSide];
  EACH_POINT(y, DOWN_INPUTS) EACH_POINT(x, ACROSS_INPUTS) {
    const bool inside = within(place.y + y, p.height) & within(place.x + x, p.width);
    const int at = p.image.offset + place.image_at + pixel_at(p.image_strides, 0, 0, y, x);
    bits[y][x] = inside ? fetch_element(element_bytes(IMAGE_TYPE), image, at) : 0;
  }
  Patch patch;
  EACH_POINT(y, DOWN_INPUTS) EACH_POINT(x, ACROSS_INPUTS) patch[y][x] = widen_float(IMAGE_TYPE, bits[y][x]);
  TRANSFORM(patch)
  EACH_POINT(y, DOWN_OUTPUTS) EACH_POINT(x, ACROSS_OUTPUTS) {
    put_element(element_bytes(POINTS_TYPE), points,
                p.points.offset + place.points_at + (y * ACROSS_OUTPUTS + x) * p.point_stride,
                POINTS_TYPE == kTypeF32 ? as_uint(patch[y][x]) : narrow_pairs(POINTS_TYPE, (float4)patch[y][x]).x);
  }
}
#else
KERNEL from_points(SOURCE points, global const float* restrict bias, TARGET image, WinogradParams p) {
  SPECIALIZE
  if (get_global_id(0) >= (uint)p.count) return;
  const TilePlace place = item_tile(&p);
  Patch patch;
  EACH_POINT(y, DOWN_INPUTS) EACH_POINT(x, ACROSS_INPUTS) {
    const int at = p.points.offset + place.points_at + (y * ACROSS_INPUTS + x) * p.point_stride;
    patch[y][x] = widen_float(POINTS_TYPE, fetch_element(element_bytes(POINTS_TYPE), points, at));
  }
  TRANSFORM(patch)
  const float offset = p.has_bias ? bias[place.channel] : 0.0f;
  const int columns = ACROSS_OUTPUTS;
  EACH_POINT(y, DOWN_OUTPUTS) {
    const float4 row = (float4)(patch[y][0], columns > 1 ? patch[y][1] : 0.0f, columns > 2 ? patch[y][2] : 0.0f,
                                columns > 3 ? patch[y][3] : 0.0f);
    store(p.image, image, place.image_at + y * p.image_strides.y, p.image_strides.x,
          place.y + y < p.height ? min(columns, p.width - place.x) : 0, activate(p.function, row + offset));
  }
}
#endif
