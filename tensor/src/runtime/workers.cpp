#include "runtime/workers.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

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
  using Control = tbb::global_control;
  static const int count =
      std::max(tbb::info::default_concurrency(),
               static_cast<int>(Control::active_value(Control::max_allowed_parallelism)));
  return count;
}

}  // namespace tapegrad
