#include "app/judge/managed_runs.hpp"

#include <future>

#include "app/judge/watched_buffer.hpp"

namespace layercheck {
namespace {

class ManagedRuns {
 public:
  ManagedRuns(Device& device, const ManagedGraph& managed, std::span<const Round* const> rounds)
      : device_(device),
        managed_(managed),
        graph_(managed.graph()),
        rounds_(rounds),
        last_(graph_.nodes.size() - 1),
        repeats_bits_(rounds.front()->repeats_bits()) {}

  /// The pools take turns at each step, and all memory that is not alive holds poison.
  std::optional<ManagedFault> step_by_step() const {
    for (std::size_t pool = 0; pool < rounds_.size(); ++pool) {
      for (std::size_t node = 0; node <= last_; ++node) poison_freed(pool, node);
      poison_results(pool, kSecondPoison);
      for (std::size_t value = 0; value < graph_.values.size(); ++value) {
        const Operand& operand = graph_.values[value];
        if (operand.role == Role::input)
          managed_.buffer(pool, value)
              .write(laid_out(*rounds_[pool]->values[value], operand.desc, kSecondPoison).bytes());
      }
    }
    for (std::size_t node = 0; node <= last_; ++node) {
      for (std::size_t pool = 0; pool < rounds_.size(); ++pool)
        managed_.kernel(node).run(managed_.arguments(pool, node));
      device_.finish();
      for (std::size_t pool = 0; pool < rounds_.size(); ++pool) {
        if (!holds(pool, node)) {
          return {{step_title(graph_.nodes[node]),
                   "its output in managed memory differs from the unmanaged run's: a kernel uses memory that is not "
                   "its own, or keeps state"}};
        }
        poison_freed(pool, node);
      }
    }
    return std::nullopt;
  }

  /// On the host each pool gets a thread; a device queues them all before it is waited for.
  std::optional<ManagedFault> at_once() const {
    std::vector<std::future<void>> runs;
    for (std::size_t pool = 0; pool < rounds_.size(); ++pool) poison_results(pool, kFirstPoison);
    for (std::size_t pool = 0; pool < rounds_.size(); ++pool) {
      runs.push_back(std::async(device_.is_host() ? std::launch::async : std::launch::deferred,
                                [this, pool] { managed_.run(pool); }));
    }
    for (std::future<void>& run : runs) run.get();
    device_.finish();
    for (std::size_t pool = 0; pool < rounds_.size(); ++pool) {
      if (!holds(pool, last_))
        return {{fmt::format("pool {}", pool + 1),
                 "its output differs when the pools run at once: a kernel shares state between runs"}};
    }
    return std::nullopt;
  }

 private:
  void poison_freed(std::size_t pool, std::size_t node) const {
    for (Buffer* buffer : managed_.freed_after(pool, node)) poison_buffer(*buffer, kSecondPoison);
  }

  void poison_results(std::size_t pool, const Pattern& pattern) const {
    for (std::size_t i = 0; i < graph_.nodes.back().problem.outputs().size(); ++i)
      poison_buffer(*managed_.arguments(pool, last_).output(i), pattern);
  }

  bool holds(std::size_t pool, std::size_t node) const {
    const std::vector<Tensor>& unmanaged = rounds_[pool]->nodes[node].trial.outputs;
    for (std::size_t i = 0; repeats_bits_ && i < unmanaged.size(); ++i) {
      const Buffer& buffer = *managed_.arguments(pool, node).output(i);
      if (!same_bits(logical_values(read_stored(buffer, graph_.nodes[node].problem.output(i))), unmanaged[i]))
        return false;
    }
    return true;
  }

  Device& device_;
  const ManagedGraph& managed_;
  const Graph& graph_;
  std::span<const Round* const> rounds_;
  std::size_t last_;
  bool repeats_bits_;
};

}  // namespace

std::optional<ManagedFault> check_managed_runs(Device& device, const ManagedGraph& managed,
                                               std::span<const Round* const> rounds) {
  const ManagedRuns runs(device, managed, rounds);
  std::optional<ManagedFault> fault = runs.step_by_step();
  return fault || rounds.size() == 1 ? fault : runs.at_once();
}

std::string step_title(const Node& node) {
  return fmt::format(R"(step "{}" ({}))", node.name, node.problem.layer->name());
}

}  // namespace layercheck
