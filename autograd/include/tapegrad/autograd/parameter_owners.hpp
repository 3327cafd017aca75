#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <mutex>

// Who lists a parameter and who trains it. Modules and optimizers meet here, and so find a part
// that would silently never be trained.
namespace tapegrad::detail {

/// Numbers tapes, watched tensors, parameters and modules in the order in which they arise.
inline constinit std::atomic<uint64_t> latest_serial = 0;
inline uint64_t next_serial() { return latest_serial.fetch_add(1, std::memory_order_relaxed) + 1; }

/// What a model's `parameters()` returned at one time.
class Listing {
 public:
  virtual ~Listing() = default;
  /// Throws from `op` if `parameters`, which have gradients but no optimizer, include one that
  /// was meant to be trained with those of this listing.
  virtual void check_left_out(std::string_view op, std::span<const Tensor> parameters) const = 0;
};

struct ParameterOwners {
  const uint64_t serial = next_serial();
  std::atomic<int> optimizers = 0;
  /// The user has walked a model whose `visit` names it, or has given it to an optimizer.
  std::atomic<bool> is_listed = false;
  /// The user has watched it, looked up its gradient, or passed it to a layer as the input.
  std::atomic<bool> is_handled_by_user = false;
  /// The serial of the last layer that was called with it and found to list it.
  std::atomic<uint64_t> checked_layer = 0;

  std::mutex mutex;
  std::shared_ptr<const Listing> listing;  ///< the latest that has it; guarded by `mutex`
};

}  // namespace tapegrad::detail
