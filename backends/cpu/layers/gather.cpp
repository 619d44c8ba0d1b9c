#include "layers/gather.hpp"

#include <cstring>

#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/recoder.hpp"

namespace layercheck::cpu {
namespace {

constexpr int64_t kMostLookups = 512;

/// What one index chooses, and where that goes, in elements from the first of `dst`.
struct Lookup {
  int64_t entry;
  int64_t place;
};

/// A run of `bytes` for each lookup. With `kBytes` the compiler knows how many that is.
template <int64_t kBytes>
void copy_lookups(std::span<const Lookup> lookups, const std::byte* from, int64_t from_step, std::byte* to,
                  int64_t to_step, int64_t bytes) {
  for (const Lookup& lookup : lookups)
    std::memcpy(to + lookup.place * to_step, from + lookup.entry * from_step, kBytes > 0 ? kBytes : bytes);
}

/// A task takes some of the indices, and a share of what lies along the other axes.
class GatherKernel final : public CpuKernel {
 public:
  GatherKernel(const Target& target, const Problem& problem) : CpuKernel(target, "gather"), recoder_(isa_, problem) {}

  void run(const Arguments& arguments) const override {
    const auto* indices = reinterpret_cast<const int32_t*>(indices_.in(arguments.input(1)).data());
    const ViewPair entry{entry_.from.in(arguments.input(0)), entry_.to.in(arguments.output())};
    parallel_for(threads_, index_parts_ * entry_parts_, [&](int64_t task, int) {
      const Range part = share_of(indices_.elements(), index_parts_, task / entry_parts_);
      std::array<Lookup, kMostLookups> lookups;
      for (int64_t i = 0; i < part.count; ++i) {
        const int64_t index = indices[offset_of(indices_, indices_.rank, part.first + i)];
        lookups[i] = {index < 0 ? index + length_ : index, offset_of(places_, places_.rank, part.first + i)};
      }
      const std::span<const Lookup> some(lookups.data(), part.count);
      const ViewPair share = entry.share(entry_parts_, task % entry_parts_);
      copies_ ? copy(some, share) : recode(some, share);
    });
  }

 private:
  void plan(const Problem& problem) override {
    axis_ = static_cast<int>(problem.as<Gather>().axis_index());
    const View src = View::of(problem.input());
    View dst = View::of(problem.output());
    length_ = src.extents[axis_];
    entry_step_ = src.strides[axis_];
    places_ = indices_ = View::of(problem.input(1));
    std::copy_n(&dst.strides[axis_], places_.rank, places_.strides.begin());
    while (dst.rank > src.rank) dst = dst.at(axis_, 0);
    entry_ = ViewPair{src, dst}.slice(axis_, {0, 1});
    copies_ = keeps_bits(src.dtype, dst.dtype, requantizing(problem.input().quant, problem.output().quant));
    if (copies_) entry_ = entry_.simplified();
    threads_ = useful_threads(max_threads_, copying_cycles(problem));
    index_parts_ = std::min(indices_.elements(), round_up(ceil_div(indices_.elements(), kMostLookups), threads_));
    entry_parts_ = recoder_.has_channel_scales() ? 1 : ceil_div(threads_, index_parts_);
  }

  void copy(std::span<const Lookup> lookups, const ViewPair& entry) const {
    const bool is_dense = entry.from.has_dense_rows() && entry.to.has_dense_rows();
    const int outer_axes = entry.to.rank - (is_dense ? 1 : 0);
    const int64_t size = size_of(entry.to.dtype);
    const int64_t run = is_dense ? entry.to.columns() : 1;
    const int64_t bytes = run * size;
    const auto copy_runs = bytes == 1   ? copy_lookups<1>
                           : bytes == 2 ? copy_lookups<2>
                           : bytes == 4 ? copy_lookups<4>
                                        : copy_lookups<0>;
    const int64_t elements = entry.to.elements();
    for (int64_t outer = 0; outer * run < elements; ++outer) {
      copy_runs(lookups, entry.from.data() + offset_of(entry.from, outer_axes, outer) * size, entry_step_ * size,
                entry.to.data() + offset_of(entry.to, outer_axes, outer) * size, size, bytes);
    }
  }

  void recode(std::span<const Lookup> lookups, const ViewPair& entry) const {
    for (const Lookup& lookup : lookups) {
      ViewPair moved = entry;
      moved.from.offset += lookup.entry * entry_step_;
      moved.to.offset += lookup.place;
      recoder_.run(moved, axis_ == 0 ? lookup.entry : 0);
    }
  }

  Recoder recoder_;
  int axis_ = 0;
  int64_t length_ = 0;
  int64_t entry_step_ = 0;
  View indices_;
  View places_;     ///< The axes of `indices`, with their strides in `dst`.
  ViewPair entry_;  ///< The first entry of `src`, and the first place in `dst`.
  bool copies_ = false;
  int64_t index_parts_ = 1;
  int64_t entry_parts_ = 1;
};

const bool kHasGather = Kernels::add<Gather>({construct<GatherKernel>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
