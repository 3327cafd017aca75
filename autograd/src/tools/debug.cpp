#include <tapegrad/autograd/debug.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>
#include <utility>

namespace tapegrad {
namespace {

struct Range {
  explicit Range(const Tensor& x) : least(min(x).item<double>()), most(max(x).item<double>()) {}
  double least, most;  // NaN if any element is
};

// "NaN", "infinity", or nothing if all is well.
std::string_view anomaly_in(const Tensor& x, DetectAnomalyOptions options) {
  if (!x.defined() || !is_floating(x.dtype()) || x.numel() == 0) return {};
  const Range range(x);
  if (std::isnan(range.most)) return "NaN";
  return options.infinity && (std::isinf(range.least) || std::isinf(range.most)) ? "infinity" : "";
}

std::string describe(const Tensor& x) {
  if (!x.defined()) return "absent";
  std::string kind = fmt::format("{} {}", x.dtype(), x.shape());
  if (x.numel() == 0) return kind;
  const Range range(x);
  if (std::isnan(range.most)) return kind + ", already with NaN";
  return fmt::format("{}, from {:.6g} to {:.6g}", kind, range.least, range.most);
}

}  // namespace

void DetectAnomaly::on_op(std::string_view op, const Tensor& /*value*/, Inputs inputs) {
  // A rule may make an infinity and mask it again, so only what it returns is checked.
  if (rules_running_ != 0) return;
  for (const Tensor& value : outputs()) {
    const std::string_view anomaly = anomaly_in(value, options_);
    if (anomaly.empty()) continue;
    std::string causes;
    for (size_t i = 0; i < inputs.size(); ++i)
      causes += fmt::format("; input {} is {}", i, describe(*inputs[i]));
    fail(op, "its result {} has {}{}", value.shape(), anomaly, causes);
  }
}

void DetectAnomaly::before_backward(std::string_view /*op*/) { ++rules_running_; }

void DetectAnomaly::after_backward(std::string_view op, std::span<const Tensor> gradients) {
  --rules_running_;
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (const std::string_view anomaly = anomaly_in(gradients[i], options_); !anomaly.empty()) {
      fail(op, "in the backward pass, its gradient {} for input {} has {}", gradients[i].shape(), i,
           anomaly);
    }
  }
}

std::vector<Profiler::Row> Profiler::rows() const {
  std::vector<Row> rows;
  rows.reserve(rows_.size());
  for (const auto& [op, row] : rows_) rows.push_back(row);
  std::ranges::stable_sort(rows, std::greater(), &Row::seconds);
  return rows;
}

std::string Profiler::table() const {
  double total = 0;
  size_t width = 5;
  for (const auto& [op, row] : rows_) {
    total += row.seconds();
    width = std::max(width, op.size());
  }
  std::string text = fmt::format("{:<{}} {:>8} {:>11} {:>8} {:>11} {:>6}\n", "op", width, "calls",
                                 "forward ms", "calls", "backward ms", "share");
  for (const Row& row : rows()) {
    text += fmt::format("{:<{}} {:>8} {:>11.3f} {:>8} {:>11.3f} {:>5.1f}%\n", row.op, width,
                        row.calls, 1e3 * row.forward_seconds, row.backward_calls,
                        1e3 * row.backward_seconds, total > 0 ? 100 * row.seconds() / total : 0);
  }
  return text + fmt::format("total {:.3f} ms\n", 1e3 * total);
}

void Profiler::on_op(std::string_view op, const Tensor& /*value*/, Inputs /*inputs*/) {
  if (rules_running_ != 0) return;
  Row& row = row_of(op);
  ++row.calls;
  row.forward_seconds += lap();
}

void Profiler::before_backward(std::string_view /*op*/) {
  if (rules_running_++ == 0) lap();
}

void Profiler::after_backward(std::string_view op, std::span<const Tensor> /*gradients*/) {
  if (--rules_running_ != 0) return;
  Row& row = row_of(op);
  ++row.backward_calls;
  row.backward_seconds += lap();
}

Profiler::Row& Profiler::row_of(std::string_view op) {
  const auto found = rows_.find(op);
  return found != rows_.end() ? found->second : rows_[std::string(op)] = {.op = std::string(op)};
}

double Profiler::lap() {
  const Clock::time_point now = Clock::now();
  return std::chrono::duration<double>(now - std::exchange(lap_start_, now)).count();
}

}  // namespace tapegrad
