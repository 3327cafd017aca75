#pragma once

#include <tapegrad/tensor/scalar.hpp>
#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad {

/// A copy of `initial` that every tape tracks.
Tensor parameter(const Tensor& initial);
/// True of frozen parameters too.
bool is_parameter(const Tensor& x);

/// Tapes treat a frozen parameter as a constant, so optimizers leave it alone.
void set_frozen(const Tensor& parameter, bool frozen);
bool is_frozen(const Tensor& x);

/// The same elements as a constant, through which no gradient flows.
Tensor detach(const Tensor& x);

/// Overwrites `target` in place with `source`, broadcast and converted to fit. No gradient flows
/// through a write, so a source that an open tape tracks is refused, as is a target that is
/// a temporary copy, such as `x[mask]`.
void assign(const Writable& target, const Tensor& source);
void assign(const Writable& target, Scalar value);

}  // namespace tapegrad
