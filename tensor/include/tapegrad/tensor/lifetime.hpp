#pragma once

// Ops may run before main, from any destructor and in a forked child. So the library's statics
// and thread-locals have no destructors, and what they own is released through this call.
namespace tapegrad::detail {

/// Calls `release(argument)` when this thread ends, after the destructors of its thread-locals.
/// The thread that ends the process never does, so its resources serve to the last op.
void at_thread_exit(void (*release)(void*), void* argument);

}  // namespace tapegrad::detail
