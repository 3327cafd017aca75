#include <tapegrad/tensor/log.hpp>

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace tapegrad {
namespace {

std::shared_ptr<spdlog::logger> logger() {
  if (auto chosen = spdlog::get("tapegrad")) return chosen;
  static const auto plain = [] {
    auto made = std::make_shared<spdlog::logger>("tapegrad",
                                                 std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("%v");
    return made;
  }();
  return plain;
}

}  // namespace

void log_info(std::string_view message) { logger()->info("{}", message); }
void log_warning(std::string_view message) { logger()->warn("warning: {}", message); }

}  // namespace tapegrad
