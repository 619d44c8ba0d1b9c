#include "app/runner/python_worker.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "backends/plugin/python_command.hpp"
#include "backends/plugin/python_plugin.hpp"
#include "core/error.hpp"
#include "core/file.hpp"
#include "core/program.hpp"

namespace layercheck {
namespace {

bool has_python_file(const WorkerOptions& options) {
  return std::ranges::any_of(options.backends.plugins, plugin::is_python_file);
}

[[noreturn]] void run_interpreter(const WorkerOptions& options, const std::string& unread,
                                  const std::array<int, 2>& streams) {
  const Descriptor text(memfd_create("requests", 0));
  if (write(text.get(), unread.data(), unread.size()) != std::ssize(unread))
    throw InputError("cannot hand a worker over to Python: {}", std::strerror(errno));
  const std::string interpreter = options.python.empty() ? plugin::default_python() : options.python;
  const Descriptor requests(dup(streams[0]));  // These stay open in the interpreter.
  const Descriptor replies(dup(streams[1]));
  Words words = plugin::python_command(interpreter, "layercheck.kernels");
  words.insert(words.end(),
               {plugin::python_worker_library(program_path()).string(), program_path().string(),
                std::to_string(requests.get()), std::to_string(replies.get()), std::to_string(text.get())});
  // The worker library needs the bundle's C library, which is then newer than the interpreter's own.
  if (const std::string file = find_program(interpreter); !loader_command().empty() && !file.empty()) {
    words.front() = file;
    words.insert(words.begin(), loader_command().begin(), loader_command().end());
  }
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  // NumPy's BLAS reads this as it loads.
  setenv("OMP_NUM_THREADS", std::to_string(options.backends.threads).c_str(), 0);
  execvp(arguments.front(), arguments.data());
  throw InputError("cannot start {}: {}; name a Python interpreter with --python", interpreter, std::strerror(errno));
}

}  // namespace

bool must_become_python(const WorkerOptions& options, const RequestBody& request) {
  const auto names_python_backend = [](const auto& body) {
    if constexpr (requires { body.backend; }) return !plugin::python_module_of(body.backend).empty();
    return false;
  };
  if (plugin::python_loader || std::holds_alternative<DescribeHost>(request)) return false;
  return has_python_file(options) || std::visit(names_python_backend, request);
}

Refusal become_python(const WorkerOptions& options, const Request& request, const SupervisorLink& link) try {
  SupervisorLink::send({0, Loading{}});
  run_interpreter(options, encode_request({0, SetUp{options}}) + "\n" + encode_request(request) + "\n" + link.unread(),
                  SupervisorLink::streams());
} catch (const InputError& error) {
  return {has_python_file(options) ? Refusal::Cause::bad_input : Refusal::Cause::absent, error.what()};
}

std::string take_over_worker(std::span<const char* const> words) {
  require(words.size() == 4, "the Python package and the program are of different releases");
  set_program_path(words[0]);
  dup2(Descriptor(std::stoi(words[1])).get(), STDIN_FILENO);
  dup2(Descriptor(std::stoi(words[2])).get(), STDOUT_FILENO);
  const Descriptor text(std::stoi(words[3]));
  lseek(text.get(), 0, SEEK_SET);
  LineBuffer unread;
  while (unread.read_from(text.get())) {
  }
  return unread.take_rest();
}

}  // namespace layercheck
