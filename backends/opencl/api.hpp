#pragma once

// Ownership and error handling for the C API.

#include <memory>
#include <string>
#include <type_traits>

#include "backends/opencl/loader.hpp"

namespace layercheck::opencl {

/// Throws unless `status` is success; Unsupported for a lack of memory.
void check(cl_int status, const char* call);

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;
using Memory = Owned<cl_mem>;

/// Calls a function whose last argument receives the status, and owns what it returns.
template <class Handle, class Create, class... Args>
Owned<Handle> create(const char* call, cl_int (*release)(Handle), Create function, Args... args) {
  cl_int status = CL_SUCCESS;
  Handle handle = function(args..., &status);
  check(status, call);
  return {handle, release};
}

/// `get` is one of the clGet...Info functions, and `args` what it takes before the size.
template <class Value, class Get, class... Args>
Value query(Get get, Args... args) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some values are handles.
  check(get(args..., sizeof(Value), &value, nullptr), "a query");
  return value;
}

template <class Get, class... Args>
std::string query_text(Get get, Args... args) {
  std::size_t size = 0;
  check(get(args..., 0, nullptr, &size), "a query");
  std::string text(size, '\0');
  check(get(args..., size, text.data(), nullptr), "a query");
  text.erase(text.find_last_not_of(std::string(" \n\0", 3)) + 1);
  return text;
}

}  // namespace layercheck::opencl
