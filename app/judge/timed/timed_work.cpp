#include "app/judge/timed/timed_work.hpp"

#include <chrono>
#include <thread>

#include "app/judge/watched_buffer.hpp"

namespace layercheck {

std::vector<Tensor> TimedWork::stored_inputs(const JudgedData& data) const {
  std::vector<Tensor> stored;
  stored.reserve(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i)
    stored.push_back(laid_out(*data.inputs[i], inputs[i].operand->desc, kZeros));
  return stored;
}

void TimedWork::send(std::span<const Tensor> stored) const {
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i].buffer->write(stored[i].bytes());
}

std::vector<Tensor> TimedWork::fetch_outputs() const {
  std::vector<Tensor> fetched;
  for (const Port& output : outputs)
    fetched.push_back(logical_values(read_stored(*output.buffer, output.operand->desc)));
  return fetched;
}

void blame_timed_output(const std::function<bool()>& is_right_now, std::string_view noun) {
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  throw TimingFault(is_right_now()
                        ? "finished a timed run after the clock had stopped: it leaves work on another "
                          "thread or queue"
                        : fmt::format("gave a wrong {} in a timed run: it replays an earlier output, works only "
                                      "when it is checked, or does not wait for its queue",
                                      noun));
}

}  // namespace layercheck
