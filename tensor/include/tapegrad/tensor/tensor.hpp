#pragma once

#include <tapegrad/tensor/context.hpp>
#include <tapegrad/tensor/dtype.hpp>
#include <tapegrad/tensor/error.hpp>
#include <tapegrad/tensor/shape.hpp>
#include <tapegrad/tensor/storage.hpp>

#include <atomic>
#include <memory>
#include <span>
#include <vector>

namespace tapegrad {

/// Where a tensor's elements live.
enum class Device : uint8_t { cpu };

class Subscript;

namespace detail {

struct ParameterOwners;

/// What differentiation needs to know about a tensor. This library only carries it.
struct Identity {
  enum class Role : uint8_t {
    constant,
    parameter,
    frozen_parameter,
    derived,  ///< computed from a parameter
  };
  uint64_t tape = 0;  ///< the first tape that recorded the tensor, or 0
  uint32_t node = 0;  ///< its place on that tape
  Role role = Role::constant;
  std::atomic<uint64_t> watch_id = 0;  ///< 0 until a tape watches the tensor
  /// The watch ids of the tensors that it was computed from, sorted; null if there are none.
  std::shared_ptr<const std::vector<uint64_t>> origins;
  std::shared_ptr<ParameterOwners> owners;  ///< of a parameter
};

struct TensorState {
  TensorState(std::shared_ptr<Storage> storage, DType dtype, const Shape& shape,
              const Strides& strides, int64_t offset);

  std::shared_ptr<Storage> storage;  ///< null in a placeholder
  int64_t offset;
  int64_t numel;
  DType dtype;
  bool contiguous;
  Identity identity;
  Shape shape;
  Strides strides;
};

}  // namespace detail

/// A handle on a strided array. Copies of the handle are the same tensor.
class Tensor {
 public:
  /// No tensor yet. Everything but `defined` and assignment throws on it.
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  /// Points this handle elsewhere. Only a variable can be assigned: `x[2] = y` would change
  /// nothing, so it does not compile. Use `assign(x[2], y)` or `select_scatter`.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;
  ~Tensor() = default;

  /// Row-major elements that nothing has set yet.
  static Tensor uninitialized(const Shape& shape, DType dtype);
  /// The same in another order: `strides` must leave no gaps.
  static Tensor uninitialized(const Shape& shape, const Strides& strides, DType dtype);
  /// Row-major elements in memory that the caller keeps alive.
  static Tensor borrowing(void* elements, const Shape& shape, DType dtype);
  /// A shape and a dtype without elements, which stands for a value inside a formula.
  static Tensor placeholder(const Shape& shape, DType dtype);

  bool defined() const { return state_ != nullptr; }
  const Shape& shape() const { return state().shape; }
  const Strides& strides() const { return state().strides; }
  int dim() const { return shape().size(); }
  int64_t size(Axis axis) const { return shape()[resolve_axis("size", axis, shape())]; }
  int64_t numel() const { return state().numel; }
  DType dtype() const { return state().dtype; }
  Device device() const { return Device::cpu; }
  bool is_contiguous() const { return state().contiguous; }

  /// The only element, converted to T.
  template <Number T>
  T item() const {
    if (numel() != 1) throw_not_one_element();
    return with_element_type(dtype(), [this]<class Stored>() {
      return convert_to<T>(*static_cast<const Stored*>(address()));
    });
  }

  /// Every element in row-major order, converted to T.
  template <Number T>
  std::vector<T> to_vector() const {
    constexpr DType wanted = dtype_of<T>();
    const Tensor packed = packed_as(wanted);
    return with_element_type(wanted, [&]<class Stored>() {
      const auto elements = packed.data<Stored>();
      return std::vector<T>(elements.begin(), elements.end());
    });
  }

  /// The elements in place. The tensor must be contiguous and hold T.
  template <Element T>
  std::span<const T> data() const& {
    check_packed_as(dtype_of<T>());
    return {static_cast<const T*>(address()), static_cast<size_t>(numel())};
  }
  template <Element T>
  std::span<const T> data() && = delete;  // the span would outlive its elements

  /// The same for writing.
  template <Element T>
  std::span<T> mutable_data() const& {
    check_packed_as(dtype_of<T>());
    storage().expose();
    return {static_cast<T*>(mutable_address()), static_cast<size_t>(numel())};
  }
  template <Element T>
  std::span<T> mutable_data() const&& {
    refuse_write_to_copy("mutable_data");
    return mutable_data<T>();
  }

  /// `t[2]`, `t[{1, 2}]`, `t[mask]`: the differentiable `index(t, key)` of <tapegrad/autograd.hpp>.
  template <class Key = std::vector<Subscript>>
  Tensor operator[](const Key& key) const& {
    return index(*this, key);
  }
  /// Lets go of a temporary at once, so that a write to `t[mask][0]` is seen to be lost.
  template <class Key = std::vector<Subscript>>
  Tensor operator[](const Key& key) && {
    const Tensor whole = std::move(*this);
    return index(whole, key);
  }

  /// `if (x > 0)` does not compile, and the compiler says why.
  template <std::same_as<bool> T>
  explicit operator T() const {
    static_assert(!std::same_as<T, bool>,
                  "a tensor is no condition: write where(condition, a, b) to choose for each "
                  "element, as in a formula, or condition.item<bool>() to branch on one value");
    return false;
  }

  /// Whether both are handles on one tensor, rather than equal in value.
  bool is(const Tensor& other) const { return state_ == other.state_; }
  /// Tells tensors apart for as long as they live; a key for maps.
  const void* id() const { return state_.get(); }

  // The rest serves kernels and the tape.

  /// The first element, whatever the strides.
  const void* address() const {
    const detail::Storage& bytes = storage();
    if (detail::ReadObserver* rule = detail::context.rule) {
      if (rule->hears_every_read || bytes.written_at() != 0 || bytes.is_exposed())
        rule->before_read(*this);
    }
    return bytes.read() + byte_offset();
  }
  /// Counts as a write in place at the time of this call, so do not keep the pointer.
  void* mutable_address() const { return storage().write() + byte_offset(); }
  /// Other elements of the same storage, starting `offset` after this tensor's first.
  Tensor view(const Shape& shape, const Strides& strides, int64_t offset = 0) const;
  /// The same elements as a new, constant tensor.
  Tensor alias() const { return view(shape(), strides()); }
  bool shares_storage_with(const Tensor& other) const {
    return state().storage == other.state().storage;
  }
  /// Makes this tensor, through all its handles, stand for the elements of `other`.
  void rebind(const Tensor& other) const;
  bool is_only_handle() const { return state_.use_count() == 1; }
  /// Whether no other handle or view can reach the elements.
  bool is_only_owner() const {
    return is_only_handle() && state_->storage.use_count() == 1 && !storage().is_borrowed();
  }
  /// Throws from `op` if a write to this temporary could never be seen.
  void refuse_write_to_copy(std::string_view op) const;
  bool is_placeholder() const { return state().storage == nullptr; }
  uint64_t written_at() const { return storage().written_at(); }
  detail::Storage& storage() const {
    if (is_placeholder()) throw_placeholder();
    return *state_->storage;
  }
  detail::Identity& identity() const { return state().identity; }

 private:
  Tensor(std::shared_ptr<detail::Storage> storage, DType dtype, const Shape& shape,
         const Strides& strides, int64_t offset);

  detail::TensorState& state() const {
    if (!state_) throw_undefined();
    return *state_;
  }
  int64_t byte_offset() const { return state_->offset * size_of(state_->dtype); }
  template <Number T, Element Stored>
  static T convert_to(Stored value) {
    if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, bool>) {
      return static_cast<T>(value);
    } else {
      return static_cast<T>(convert<int64_t>(value));
    }
  }
  Tensor packed_as(DType dtype) const;
  void check_packed_as(DType dtype) const;
  [[noreturn]] static void throw_undefined();
  [[noreturn]] static void throw_placeholder();
  [[noreturn]] void throw_not_one_element() const;

  std::shared_ptr<detail::TensorState> state_;
};

/// An argument that is written in place. It refuses a temporary copy, such as `x[mask]`.
class Writable : public Tensor {
 public:
  Writable(const Tensor& x) : Tensor(x) {}
  Writable(const Tensor&& temporary) {
    temporary.refuse_write_to_copy("assign");
    Tensor::operator=(temporary);
  }
};

/// A tensor with the name it is saved and reported under.
struct NamedTensor {
  std::string name;
  Tensor tensor;
};
using NamedTensors = std::vector<NamedTensor>;

/// Throws from `op` unless `x` is f32 or f64.
void require_floating(std::string_view op, const Tensor& x);
/// Throws from `op` unless both have one dtype.
void require_same_dtype(std::string_view op, const Tensor& a, const Tensor& b);

}  // namespace tapegrad
