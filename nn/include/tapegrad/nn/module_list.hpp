#pragma once

#include <tapegrad/nn/clone.hpp>
#include <tapegrad/nn/module.hpp>

#include <deque>

namespace tapegrad::nn {

/// Modules of one type, named by position as in PyTorch: `0.weight`, `1.weight`. It has no
/// `forward`: loop over it. For layers of several types, use a Sequential.
template <std::derived_from<Module> Item>
class ModuleList : public Module {
 public:
  ModuleList() = default;
  /// `count` modules, each from its own call of `make()`.
  template <std::invocable Make>
  ModuleList(Integer count, Make make) {
    if (count < 0) fail("ModuleList", "cannot hold {} modules", int64_t{count});
    for (int64_t i = 0; i < count; ++i) add(make());
  }

  // A deque's move may throw, which would make a growing vector copy the models that hold one.
  ModuleList(ModuleList&&) noexcept = default;
  ModuleList& operator=(ModuleList&&) noexcept = default;
  ModuleList(const ModuleList&) = default;
  ModuleList& operator=(const ModuleList&) = default;
  ~ModuleList() override = default;

  /// Appends a module, and returns it in its new place. A temporary is moved; a variable is cloned.
  Item& add(Item&& item) { return items_.emplace_back(std::move(item)); }
  Item& add(const Item& item) { return add(nn::clone(item)); }

  size_t size() const { return items_.size(); }
  /// A negative position counts from the end.
  Item& operator[](Integer position) { return items_[checked(position)]; }
  const Item& operator[](Integer position) const { return items_[checked(position)]; }
  auto begin() { return items_.begin(); }
  auto end() { return items_.end(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

  void visit(Visitor& v) override {
    for (size_t i = 0; i < size(); ++i) v(std::to_string(i), items_[i]);
  }

 private:
  size_t checked(int64_t position) const {
    const int64_t count = std::ssize(items_);
    if (position < -count || position >= count)
      fail("ModuleList", "there is no module {} among {}", position, count);
    return static_cast<size_t>(position < 0 ? position + count : position);
  }

  std::deque<Item> items_;  // adding one moves no other
};

}  // namespace tapegrad::nn
