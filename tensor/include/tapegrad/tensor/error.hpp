#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace tapegrad {

/// What the library throws. The message reads `op (layer): cause`.
class Error : public std::runtime_error {
 public:
  Error(std::string_view op, std::string_view cause);

  /// Adds the layer to the message. The first caller wins: it is nearest to the fault.
  void name_layer(std::string_view layer);

 private:
  size_t op_length_;
  bool has_layer_ = false;
};

/// Throws an Error from `op` with a formatted cause.
template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::string_view op,
                                                 fmt::format_string<Args...> cause,
                                                 Args&&... args) {
  throw Error(op, fmt::format(cause, std::forward<Args>(args)...));
}

}  // namespace tapegrad
