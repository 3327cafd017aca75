#include <tapegrad/tensor/error.hpp>

namespace tapegrad {

Error::Error(std::string_view op, std::string_view cause)
    : std::runtime_error(fmt::format("{}: {}", op, cause)), op_length_(op.size()) {}

void Error::name_layer(std::string_view layer) {
  if (has_layer_ || layer.empty()) return;
  const std::string message = std::string(what()).insert(op_length_, fmt::format(" ({})", layer));
  std::runtime_error::operator=(std::runtime_error(message));
  has_layer_ = true;
}

}  // namespace tapegrad
