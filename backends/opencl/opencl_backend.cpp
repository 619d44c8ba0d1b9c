#include "backends/opencl/opencl_backend.hpp"

#include "backends/adapting_backend.hpp"
#include "backends/opencl/planners.hpp"

namespace layercheck::opencl {
namespace {

/// The values of opencl.specialize.
enum class Specializing : uint8_t { all, large };

/// A program takes a million times as long to compile as a small problem takes to run.
Fit fit_for(const Problem& problem, const Hardware& hardware, Specializing wish) {
  if (!hardware.is_gpu()) return Fit::general;
  // At 1, a problem takes about as long as its launch does.
  const double size = std::max(static_cast<double>(problem.traffic_bytes()) / (1 << 20), problem.layer->flops() / 3e7);
  if (wish == Specializing::large) return size >= 8 ? Fit::refined : Fit::general;
  return size >= 1 ? Fit::refined : Fit::specialized;
}

class PlannedKernel final : public Kernel {
 public:
  PlannedKernel(Target target, Fit fit, const Problem& problem, const Constants& constants)
      : target_(std::move(target)),
        layer_name_(problem.layer->name()),
        planner_(Planners::find(*problem.layer)->make(target_, problem, constants)),
        plan_(target_, fit) {
    plan_.is_in_place = problem.is_in_place();
    planner_(plan_, problem);
  }

  std::string implementation() const override { return layer_name_ + "/" + plan_.description(); }
  int64_t workspace_bytes() const override { return plan_.workspace_bytes(); }
  Declarations declarations() const override { return plan_.declarations; }
  void run(const Arguments& arguments) const override { plan_.run(arguments); }

  bool reconfigure(const Problem& problem) override {
    Plan plan(target_, plan_.fit());
    plan.is_in_place = plan_.is_in_place;
    try {
      planner_(plan, problem);
    } catch (const KernelTooLarge&) {
      return false;
    }
    plan_ = std::move(plan);
    return true;
  }

 private:
  Target target_;
  std::string layer_name_;
  Planner planner_;
  Plan plan_;
};

class ClBackend final : public Backend {
 public:
  ClBackend(std::size_t index, const BackendOptions& options)
      : device_(index, options),
        tuning_(device_.hardware(), options.setting("opencl.tuning")),
        specializing_(static_cast<Specializing>(
            find_word("opencl.specialize value", options.setting("opencl.specialize", "large"), {"all", "large"}))) {}

  Device& device() override { return device_; }

  DeviceInfo info() override {
    DeviceInfo info = device_.info();
    info.details["tuning"] = tuning_.origin();
    if (!tuning_.warning().empty()) info.details["warning"] = tuning_.warning();
    info.details["tuning_class"] = device_class_names()[static_cast<std::size_t>(device_.hardware().device_class)];
    const Extensions& extensions = device_.hardware().extensions;
    info.details["vendor_paths"] = extensions.ptx ? "nvidia_ptx" : "none";
    if (extensions.wgmma) info.details["vendor_paths"] += ",nvidia_wgmma";
    if (const Words used = extensions.names(); !used.empty()) info.details["extensions"] = join(used, ",");
    return info;
  }

  std::string unsupported_reason(const Problem& problem) override { return limit_reason(problem); }

  std::string limit_reason(const Problem& problem) override {
    if (std::string obstacle = PlannerEntry::obstacle(problem); !obstacle.empty()) return obstacle;
    int64_t bytes = 0;
    for (Operand operand : problem.operands) {
      // The host packs an integer bias into words of its own.
      if (operand.role == Role::constant && operand.desc.dtype == DType::s32) operand.desc.dtype = DType::f32;
      if (std::string reason = unsupported_tensor(operand.desc); !reason.empty()) return reason;
      bytes = std::max(bytes, operand.desc.storage_bytes());
    }
    const int64_t limit = device_.hardware().largest_buffer;
    return bytes > limit ? fmt::format("a tensor has {} bytes, and the device's buffers at most {}", bytes, limit) : "";
  }

  std::unique_ptr<Kernel> prepare(const Problem& problem, const Constants& constants) override {
    // A kernel's own limits show only once it is built.
    Hardware room = device_.hardware();
    Tuning tuning = tuning_;
    while (true) {
      try {
        return std::make_unique<PlannedKernel>(Target{device_, tuning},
                                               fit_for(problem, device_.hardware(), specializing_), problem, constants);
      } catch (const KernelTooLarge& excess) {
        room.largest_group = std::min(room.largest_group, excess.largest_group);
        if (excess.lacks_local_memory) room.local_bytes /= 2;
        if (!tuning.fit_into(room) && (!excess.lacks_local_memory || room.local_bytes == 0)) throw;
      }
    }
  }

 private:
  ClDevice device_;
  Tuning tuning_;
  Specializing specializing_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(std::size_t device_index, const BackendOptions& options) {
  return adapting(std::make_unique<ClBackend>(device_index, options), PlannerEntry::views_of);
}

}  // namespace layercheck::opencl
