#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad::detail {

/// The tracked tensors that a result was computed from. With it, a tape can tell a constant from a
/// tensor whose gradient would go missing.
class Lineage {
 public:
  using Origins = std::shared_ptr<const std::vector<uint64_t>>;

  /// Adds `x` and what it was computed from.
  void add(const Tensor& x, bool is_frozen) {
    const Identity& identity = x.identity();
    from_parameter_ |= identity.role != Identity::Role::constant && !is_frozen;
    if (identity.origins != nullptr && identity.origins != origins_) add_origins(identity.origins);
    if (const uint64_t id = identity.watch_id.load(std::memory_order_relaxed)) add_origin(id);
  }
  void add(const Tensor& x) { add(x, x.identity().role == Identity::Role::frozen_parameter); }
  void add_origins(const Origins& others);

  /// `result` is new, so that no other thread can see it yet.
  void mark(const Tensor& result) const {
    if (from_parameter_) result.identity().role = Identity::Role::derived;
    if (origins_ != nullptr) result.identity().origins = origins_;
  }

 private:
  void add_origin(uint64_t id);

  bool from_parameter_ = false;
  Origins origins_;
};

/// `result`, which no op made, marked as computed from `source`. If `source` is tracked, a tape
/// then refuses a loss that depends on `result`.
Tensor computed_from(const Tensor& source, Tensor result);

}  // namespace tapegrad::detail
