#pragma once

#include <tapegrad/nn/clone.hpp>
#include <tapegrad/nn/module.hpp>

#include <functional>
#include <memory>
#include <vector>

namespace tapegrad::nn {

template <class T>
concept AnyLayer = std::derived_from<std::remove_cvref_t<T>, Layer>;

template <class T>
concept PlainFunction = !AnyLayer<T> && std::is_invocable_r_v<Tensor, T&, const Tensor&>;

template <class T>
concept LayerOrFunction = AnyLayer<T> || PlainFunction<T>;

/// A function as a layer. It has no parameters of its own.
class Lambda : public StatelessLayer {
 public:
  template <PlainFunction Function>
  explicit Lambda(Function function) : function_(std::move(function)) {}
  Tensor forward(const Tensor& x) const override { return function_(x); }

 private:
  std::function<Tensor(const Tensor&)> function_;
};

/// Layers or functions applied in turn, and named by position as in PyTorch: `0.weight`, `2.bias`.
class Sequential : public Layer {
 public:
  Sequential() = default;
  template <LayerOrFunction First, LayerOrFunction... Rest>
  requires(sizeof...(Rest) > 0 || !std::same_as<std::remove_cvref_t<First>, Sequential>)
      Sequential(First&& first, Rest&&... rest) {
    add(std::forward<First>(first));
    (add(std::forward<Rest>(rest)), ...);
  }

  /// Appends a layer, and returns it in its new place. A temporary is moved; a variable is cloned.
  template <AnyLayer Added>
  std::remove_cvref_t<Added>& add(Added&& layer) {
    using Stored = std::remove_cvref_t<Added>;
    std::unique_ptr<Stored> stored;
    if constexpr (std::is_same_v<Added, Stored>) {
      stored = std::make_unique<Stored>(std::forward<Added>(layer));
    } else {
      stored = std::make_unique<Stored>(nn::clone(layer));
    }
    Stored& placed = *stored;
    layers_.emplace_back(std::move(stored), &copy_as<Stored>);
    return placed;
  }

  template <PlainFunction Function>
  Lambda& add(Function&& function) {
    return add(Lambda(std::forward<Function>(function)));
  }

  size_t size() const { return layers_.size(); }
  /// A negative position counts from the end.
  Layer& operator[](Integer position) { return at(position); }
  const Layer& operator[](Integer position) const { return at(position); }

  Tensor forward(const Tensor& x) const override;
  void visit(Visitor& v) override;

 private:
  using Copier = std::unique_ptr<Layer> (*)(const Layer&);

  /// A layer of any type that can still be copied, for `nn::clone`.
  struct Slot {
    Slot(std::unique_ptr<Layer> layer, Copier copy) : layer(std::move(layer)), copy(copy) {}
    Slot(const Slot& other) : layer(other.copy(*other.layer)), copy(other.copy) {}
    Slot(Slot&&) = default;
    Slot& operator=(Slot&&) = default;
    std::unique_ptr<Layer> layer;
    Copier copy;
  };

  template <class Stored>
  static std::unique_ptr<Layer> copy_as(const Layer& layer) {
    if constexpr (std::is_copy_constructible_v<Stored>) {
      return std::make_unique<Stored>(static_cast<const Stored&>(layer));
    } else {
      fail("clone", "a layer of this Sequential has a member that cannot be copied");
    }
  }

  Layer& at(int64_t position) const;

  std::vector<Slot> layers_;
};

}  // namespace tapegrad::nn
