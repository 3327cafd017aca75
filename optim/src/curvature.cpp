#include "curvature.hpp"

#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/views.hpp>

#include <cmath>

namespace tapegrad::optim {
namespace {

std::string slot_name(char letter, size_t move) { return fmt::format("{}{}", letter, move); }

Vector from_slots(std::span<const Update> updates, const std::string& name) {
  Vector vector;
  for (const Update& update : updates) vector.push_back(update.slot(name));
  return vector;
}

}  // namespace

// In f64, since the square of a small or large f32 gradient is out of f32's range.
double dot(const Vector& a, const Vector& b) {
  double total = 0;
  for (size_t i = 0; i < a.size(); ++i)
    total += sum(to(a[i], DType::f64) * to(b[i], DType::f64)).item<double>();
  return total;
}

Vector scaled(Vector vector, double factor) {
  for (Tensor& part : vector) part = part * factor;
  return vector;
}

Vector normalized(Vector vector) {
  const double length = std::sqrt(dot(vector, vector));
  if (length == 0) return vector;
  for (Tensor& part : vector) part = part / length;
  return vector;
}

Vector multiply(Vector a, const Vector& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] = a[i] * b[i];
  return a;
}

Vector add_scaled(const Vector& a, double factor, const Vector& b) {
  Vector result;
  for (size_t i = 0; i < a.size(); ++i) result.push_back(a[i] + factor * b[i]);
  return result;
}

Curvature::Curvature(std::span<const Update> updates, int64_t capacity) : capacity_(capacity) {
  const size_t slots = updates.front().state.slots.size();
  const auto agrees = [&](const Update& update) { return update.state.slots.size() == slots; };
  if (!std::ranges::all_of(updates, agrees)) return;
  for (size_t move = 0; move < slots / 2; ++move)
    add(from_slots(updates, slot_name('s', move)), from_slots(updates, slot_name('y', move)));
}

void Curvature::store(std::span<const Update> updates) const {
  for (size_t i = 0; i < updates.size(); ++i) {
    std::list<NamedTensor>& slots = updates[i].state.slots;
    slots.clear();
    for (size_t move = 0; move < moves_.size(); ++move) {
      slots.push_back({slot_name('s', move), moves_[move].s[i]});
      slots.push_back({slot_name('y', move), moves_[move].y[i]});
    }
  }
}

void Curvature::add(Vector s, Vector y) {
  const double s_dot_y = dot(s, y);
  if (!std::isnormal(s_dot_y) || s_dot_y < 0) return;
  moves_.push_back({std::move(s), std::move(y), s_dot_y});
  if (std::ssize(moves_) > capacity_) moves_.pop_front();
}

// The two-loop recursion.
Vector Curvature::direction(const Vector& gradient) const {
  Vector result = scaled(gradient, -1);
  std::vector<double> shares(moves_.size());
  for (size_t i = moves_.size(); i-- > 0;) {
    shares[i] = dot(moves_[i].s, result) / moves_[i].s_dot_y;
    result = add_scaled(result, -shares[i], moves_[i].y);
  }
  const Move& latest = moves_.back();
  result = scaled(std::move(result), latest.s_dot_y / dot(latest.y, latest.y));
  for (size_t i = 0; i < moves_.size(); ++i) {
    const double excess = dot(moves_[i].y, result) / moves_[i].s_dot_y;
    result = add_scaled(result, shares[i] - excess, moves_[i].s);
  }
  return result;
}

}  // namespace tapegrad::optim
