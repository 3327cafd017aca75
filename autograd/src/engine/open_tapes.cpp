#include "engine/open_tapes.hpp"

#include <tapegrad/tensor/lifetime.hpp>

namespace tapegrad {
namespace {

using detail::context;
using detail::Recording;

thread_local constinit bool releases_at_exit = false;

void drop(Recording*& link) {
  const std::shared_ptr<Recording> last_reference = std::move(link->self);
  link = last_reference->older;
}

// Drops the closed tapes, and notes whether one of the others is active.
void refresh() {
  context.has_active_tape = false;
  for (Recording** link = &context.tapes; *link != nullptr;) {
    if (!(*link)->is_open) {
      drop(*link);
      continue;
    }
    context.has_active_tape |= (*link)->is_active();
    link = &(*link)->older;
  }
}

}  // namespace

void detail::open_tape(const std::shared_ptr<Recording>& recording) {
  if (!releases_at_exit) {
    at_thread_exit(
        [](void* /*unused*/) {
          while (context.tapes != nullptr) drop(context.tapes);
          releases_at_exit = context.has_active_tape = false;
        },
        nullptr);
    releases_at_exit = true;
  }
  recording->self = recording;
  recording->older = std::exchange(context.tapes, recording.get());
  refresh();
}

void detail::close_tape(Recording& recording) {
  recording.is_open.store(false, std::memory_order_release);
  refresh();
}

void detail::change_count(int Recording::*count, uint64_t first, uint64_t last, int change) {
  for (Recording* tape = context.tapes; tape != nullptr; tape = tape->older) {
    if (first <= tape->serial && tape->serial <= last) tape->*count += change;
  }
  refresh();
}

// It counts, rather than restores what it found, so that guards may end in any order.
NoGrad::NoGrad() : newest_tape_(context.tapes != nullptr ? context.tapes->serial : 0) {
  ++context.no_grad_scopes;
  detail::change_count(&Recording::no_grad_scopes, 0, newest_tape_, 1);
}

NoGrad::~NoGrad() {
  --context.no_grad_scopes;
  detail::change_count(&Recording::no_grad_scopes, 0, newest_tape_, -1);
}

bool is_recording() {
  for (const Recording* tape = context.tapes; tape != nullptr; tape = tape->older) {
    if (tape->is_active()) return true;
  }
  return false;
}

bool is_tracked(const Tensor& x) {
  for (const Recording* tape = context.tapes; tape != nullptr; tape = tape->older) {
    if (tape->is_active() && tape->tracks(x)) return true;
  }
  return false;
}

}  // namespace tapegrad
