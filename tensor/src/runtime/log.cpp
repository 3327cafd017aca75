#include <tapegrad/tensor/log.hpp>

#include <spdlog/spdlog.h>

#include <atomic>
#include <cstdio>
#include <string>

namespace tapegrad {
namespace {

constinit std::atomic<bool> has_registry = true;

// spdlog's registry of loggers is a static that is made on first use. Making it before the
// program's own globals has it outlive them, and this is then destroyed just before it.
struct RegistryLifetime {
  RegistryLifetime() { spdlog::get("tapegrad"); }
  ~RegistryLifetime() { has_registry = false; }
};
[[gnu::init_priority(101)]] const RegistryLifetime registry_lifetime;

void log_line(spdlog::level::level_enum level, std::string line) {
  if (const auto logger = has_registry ? spdlog::get("tapegrad") : nullptr)
    return logger->log(level, "{}", line);
  line += '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
  std::fflush(stderr);
}

}  // namespace

void log_info(std::string_view message) { log_line(spdlog::level::info, std::string(message)); }
void log_warning(std::string_view message) {
  log_line(spdlog::level::warn, fmt::format("warning: {}", message));
}

}  // namespace tapegrad
