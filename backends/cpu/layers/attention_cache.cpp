#include "backends/cpu/layers/attention_cache.hpp"

#include <cstring>

#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {
namespace {

/// Calls `visit(page, slots, done)` for each stretch of the keys that lies in one page.
template <class Visit>
void for_each_page(const HeadCache& cache, Range keys, Visit visit) {
  if (cache.table.base == nullptr) return visit(cache.only_page, keys, 0);
  const int64_t page_size = cache.pages.extents[1];
  View entry = cache.table.at(0, keys.first / page_size);
  for (int64_t done = 0, slot = keys.first % page_size; done < keys.count; slot = 0) {
    const int64_t count = std::min(keys.count - done, page_size - slot);
    visit(first_index_in(entry), Range{slot, count}, done);
    entry.offset += cache.table.strides[0];
    done += count;
  }
}

}  // namespace

bool is_legible_cache(const View& cache, int lanes) {
  return cache.dtype == DType::q8_0 ||
         (size_of(cache.dtype) > 1 && cache.has_dense_rows() && cache.columns() % lanes == 0);
}

int64_t first_index_in(const View& indices) {
  int32_t index = 0;
  std::memcpy(&index, indices.base + indices.offset * int64_t{sizeof index}, sizeof index);
  return index;
}

void HeadCache::stage(const Isa& isa, Range keys, float* to, int64_t pitch) const {
  for_each_page(*this, keys, [&](int64_t page, Range slots, int64_t done) {
    const View from = pages.at(0, page).slice(0, slots);
    transfer(isa, from, from.packed_at(to + done * pitch, DType::f32, pitch), {scale});
  });
}

void HeadCache::list(Range keys, int64_t run, const std::byte** rows) const {
  const DTypeTraits& type = traits(pages.dtype);
  const std::byte* const origin = pages.base + type.row_bytes(pages.offset);
  const int64_t page_bytes = type.row_bytes(pages.strides[0]);
  const int64_t key_bytes = type.row_bytes(pages.strides[1]);
  const auto list_every = [&](Range some, const std::byte** first, int64_t step) {
    for_each_page(*this, some, [=](int64_t page, Range slots, int64_t done) {
      const std::byte* row = origin + page * page_bytes + slots.first * key_bytes;
#pragma GCC unroll 4
      for (int64_t i = 0; i < slots.count; ++i) first[(done + i) * step] = row + i * key_bytes;
    });
  };
  for (int stream = 0; stream < kKeyStreams && run > 0; ++stream)
    list_every({keys.first + stream * run, run}, rows + stream, kKeyStreams);
  const int64_t streamed = kKeyStreams * run;
  list_every({keys.first + streamed, keys.count - streamed}, rows + streamed, 1);
}

}  // namespace layercheck::cpu
