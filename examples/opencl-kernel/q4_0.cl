// A fully connected layer on q4_0 weights. A work-item takes one output.
typedef struct __attribute__((packed)) {
  ushort scale;
  uchar codes[16];
} Block;

kernel void dense_q4_0(global const float* src, global const Block* weights, global float* dst, int in_features) {
  const int out = get_global_id(0), row = get_global_id(1), blocks = in_features / 32;
  float sum = 0;
  for (int b = 0; b < blocks; ++b) {
    global const Block* block = weights + out * blocks + b;
    global const float* x = src + row * in_features + b * 32;
    float part = 0;
    for (int i = 0; i < 16; ++i) part += x[i] * ((block->codes[i] & 15) - 8) + x[i + 16] * ((block->codes[i] >> 4) - 8);
    sum += part * vload_half(0, (global const half*)block);
  }
  dst[row * get_global_size(0) + out] = sum;
}
