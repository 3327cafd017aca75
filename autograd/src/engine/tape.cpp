#include <tapegrad/autograd/parameter_owners.hpp>
#include <tapegrad/autograd/tape.hpp>

#include "engine/backward.hpp"
#include "engine/open_tapes.hpp"

namespace tapegrad {
namespace {

using detail::Recording;

void require_open(std::string_view op, const Recording& recording) {
  if (!recording.is_open) {
    fail(op,
         "this tape has already given its gradients. Open a new one for each step, or make it "
         "with Tape tape({{.persistent = true}})");
  }
}

}  // namespace

Tape::Tape(TapeOptions options)
    : recording_(std::allocate_shared<Recording>(detail::CachingAllocator<Recording>(),
                                                 detail::next_serial(), options)) {
  detail::open_tape(recording_);
}

Tape::~Tape() {
  detail::close_tape(*recording_);
  recording_->clear();
}

void Tape::watch(const Tensor& x) {
  require_open("watch", *recording_);
  require_floating("watch", x);
  detail::Identity& identity = x.identity();
  if (identity.owners != nullptr) identity.owners->is_handled_by_user = true;
  if (!recording_->tracks(x)) {
    // From now on whatever is computed from it says so, on any thread.
    uint64_t none = 0;
    identity.watch_id.compare_exchange_strong(none, detail::next_serial());
    recording_->add_origin(identity.watch_id);
  }
  recording_->watch(x);
}

bool Tape::tracks(const Tensor& x) const { return recording_->tracks(x); }

Gradients Tape::gradients(const Tensor& loss) { return gradients(loss, detail::unit_weight(loss)); }

Gradients Tape::gradients(const Tensor& output, const Tensor& weights) {
  require_open("gradients", *recording_);
  if (!tracks(output)) {
    fail("gradients",
         "this tape never saw the loss. Open the Tape before computing it, on the same thread and "
         "outside NoGrad, and compute it from a parameter or from a tensor given to watch(). For "
         "a gradient of a gradient use nested tapes");
  }
  static_cast<void>(weights.shape());  // throws if they are undefined
  return detail::backward(*recording_, {&output, 1}, {&weights, 1});
}

std::vector<TapeEntry> Tape::entries() const {
  if (!recording_->is_open)
    fail("entries", "this tape has already given its gradients; look at it before gradients()");
  std::vector<TapeEntry> entries;
  for (size_t index = 0; index < recording_->nodes.size(); ++index) {
    const detail::Node& node = recording_->nodes[index];
    std::vector<size_t> inputs;
    for (uint32_t i = 0; i < node.input_count; ++i) {
      const detail::Edge& edge = recording_->input_of(node, i);
      if (edge.is_tracked()) inputs.push_back(edge.from);
    }
    entries.push_back({node.op, node.shape, node.dtype, std::move(inputs),
                       node.is_reported ? node.tensor : Tensor()});
  }
  return entries;
}

}  // namespace tapegrad
