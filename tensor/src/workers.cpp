#include "workers.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

namespace tapegrad {

struct Workers::Arena : tbb::task_arena {
  using task_arena::task_arena;
};

Workers::Workers() : arena_(std::make_unique<Arena>(core_count())) {}
Workers::~Workers() = default;

void Workers::start(void (*task)(void*), void* argument) {
  arena_->enqueue([task, argument] { task(argument); });
}

int Workers::core_count() {
  static const int count = tbb::info::default_concurrency();
  return count;
}

}  // namespace tapegrad
