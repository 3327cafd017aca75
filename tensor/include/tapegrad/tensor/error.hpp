#pragma once

#include <fmt/core.h>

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

namespace detail {
[[noreturn]] void throw_error(std::string_view op, fmt::string_view cause, fmt::format_args args);
}

/// Throws an Error from `op` with a formatted cause.
template <class... Args>
[[noreturn]] void fail(std::string_view op, fmt::format_string<const Args&...> cause,
                       const Args&... args) {
#if FMT_VERSION >= 110100
  detail::throw_error(op, cause.str, fmt::make_format_args(args...));
#else
  detail::throw_error(op, cause, fmt::make_format_args(args...));
#endif
}

}  // namespace tapegrad
