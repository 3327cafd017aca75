#pragma once

#include <tapegrad/nn/module.hpp>
#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad {

NamedTensors parameters_of(const optim::Optimizer& optimizer);
/// Those that the optimizer trains although they are not the model's, such as a loss's temperature.
NamedTensors parameters_outside(const nn::Module& model, const optim::Optimizer& optimizer);

/// A variable that holds a tensor. A forward pass may write into the tensor, or replace it.
struct Member {
  std::string name;
  Tensor* variable;
};

std::vector<Member> buffers_of(nn::Module& model);

/// Copies of tensors, with which to undo what happens to them.
class Backup {
 public:
  struct Entry {
    Member member{};
    Tensor original{}, copy{};
    uint64_t written_at = 0;

    bool has_changed() const;
  };

  /// Backs up `members` in place of those before. It copies only what has changed since.
  void update(std::vector<Member> members);
  void restore() const;
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

}  // namespace tapegrad
