#include <tapegrad/autograd/ops/operand.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/print.hpp>

#include "engine/thread_state.hpp"

namespace tapegrad {
namespace {

using detail::Recording;

constinit std::atomic<uint64_t> latest_serial = 1;

void close(Recording& recording) {
  recording.is_open.store(false, std::memory_order_relaxed);
  std::erase_if(detail::this_thread().recordings,
                [](const auto& other) { return !other->is_open; });
}

void require_open(std::string_view op, const Recording& recording) {
  if (!recording.is_open) {
    fail(op,
         "this tape has already given its gradients. Open a new one for each step, or make it "
         "with Tape tape({{.persistent = true}})");
  }
}

}  // namespace

Tape::Tape(TapeOptions options)
    : recording_(std::make_shared<Recording>(++latest_serial, options)) {
  detail::this_thread().recordings.push_back(recording_);
}

Tape::~Tape() {
  close(*recording_);
  recording_->clear();
}

void Tape::watch(const Tensor& x) {
  require_open("watch", *recording_);
  require_floating("watch", x);
  recording_->add_source(x);
}

bool Tape::tracks(const Tensor& x) const {
  return recording_->tracks_as_parameter(x) || recording_->find(x) != Recording::untracked;
}

Gradients Tape::gradients(const Tensor& loss) {
  if (loss.numel() != 1) {
    fail("gradients", "the loss has shape {}, but must be one number; take its sum() or mean()",
         loss.shape());
  }
  return gradients(loss, ones_like(loss));
}

Gradients Tape::gradients(const Tensor& output, const Tensor& weights) {
  require_open("gradients", *recording_);
  if (!tracks(output)) {
    fail("gradients",
         "this tape never saw the loss. Open the Tape before computing it, on the same thread and "
         "outside NoGrad, and compute it from a parameter or from a tensor given to watch()");
  }
  if (weights.shape() != output.shape()) {
    fail("gradients", "weights {} do not match the output {}", weights.shape(), output.shape());
  }
  uint32_t root = recording_->find(output);
  if (root == Recording::untracked) root = recording_->add_source(output);
  if (!recording_->options.persistent) close(*recording_);
  // Rules would take a seed that was filled in place for a changed input.
  const Tensor seed = to(weights.written_at() == 0 ? weights : clone(weights), output.dtype());
  return detail::backward(*recording_, root, seed);
}

NoGrad::NoGrad()
    : outer_(std::exchange(detail::this_thread().paused_through, latest_serial.load())) {}
NoGrad::~NoGrad() { detail::this_thread().paused_through = outer_; }

}  // namespace tapegrad
