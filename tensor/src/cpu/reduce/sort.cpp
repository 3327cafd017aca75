#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/sequence.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/layout.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::kernels {
namespace {

// An item is one unsigned integer: a key that orders like the element, above the element's
// position. So comparing is one instruction, and ties keep their order.
__extension__ using WideItem = unsigned __int128;
template <class T>
using KeyOf = std::conditional_t<sizeof(T) <= 4, uint32_t, uint64_t>;
template <class T>
using ItemOf = std::conditional_t<sizeof(T) <= 4, uint64_t, WideItem>;

template <class T>
KeyOf<T> key_of(T value) {
  using Key = KeyOf<T>;
  constexpr Key sign = Key{1} << (8 * sizeof(Key) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    const Key bits = std::bit_cast<Key>(value + T{0});  // the sum turns -0 into 0
    const Key flipped = bits ^ ((bits & sign) != 0 ? ~Key{0} : sign);
    return std::isnan(value) ? ~Key{0} : flipped;
  } else {
    return static_cast<Key>(value) ^ sign;
  }
}

// Sorts by one byte of the key at a time, and returns whichever array holds the result.
template <class Item>
Item* radix_sort(Item* items, Item* spare, int64_t length) {
  constexpr size_t key_bytes = sizeof(Item) / 2;
  const auto digit = [](Item item, size_t byte) {
    return static_cast<uint8_t>(item >> (8 * (key_bytes + byte)));
  };
  std::array<std::array<uint32_t, 256>, key_bytes> counts{};
  for (int64_t i = 0; i < length; ++i) {
    for (size_t byte = 0; byte < key_bytes; ++byte) ++counts[byte][digit(items[i], byte)];
  }
  for (size_t byte = 0; byte < key_bytes; ++byte) {
    auto& next = counts[byte];
    if (next[digit(items[0], byte)] == length) continue;
    std::exclusive_scan(next.begin(), next.end(), next.begin(), uint32_t{0});
    for (int64_t i = 0; i < length; ++i) spare[next[digit(items[i], byte)]++] = items[i];
    std::swap(items, spare);
  }
  return items;
}

// `items` has room for twice `length`. Returns where they lie, in order.
template <class Item>
const Item* sort_all(Item* items, int64_t length) {
  if (length >= int64_t{8 * sizeof(Item)}) return radix_sort(items, items + length, length);
  std::sort(items, items + length);
  return items;
}

// The item that a sort would put at `rank`. Quickselect, with no branch to mispredict as it
// partitions. Input that keeps defeating the choice of pivots is left to the standard library.
template <class Item>
Item select_item(Item* items, int64_t length, int64_t rank) {
  for (int round = 0; round < 48 && length > 8; ++round) {
    const auto [low, high] = std::minmax(items[0], items[length - 1]);
    const Item pivot = std::clamp(items[length / 2], low, high);
    int64_t smaller = 0;
    for (int64_t i = 0; i < length; ++i) {
      const Item item = std::exchange(items[i], items[smaller]);
      items[smaller] = item;
      smaller += item < pivot;
    }
    const int64_t skipped = rank < smaller ? 0 : smaller;
    length = rank < smaller ? smaller : length - smaller;
    items += skipped;
    rank -= skipped;
  }
  std::nth_element(items, items + rank, items + length);
  return items[rank];
}

// The elements of one line, as items.
template <class T, bool descending>
struct Line {
  using Key = KeyOf<T>;
  using Item = ItemOf<T>;

  T at(int64_t i) const { return first[i * step]; }
  Item item(int64_t i) const {
    return Item{descending ? ~key_of(at(i)) : key_of(at(i))} << (8 * sizeof(Key)) | Key(i);
  }

  const Item* sorted(int64_t count, Item* items) const {
    const bool wants_few = count * 16 <= length;
    for (int64_t i = 0; i < (wants_few ? count : length); ++i) items[i] = item(i);
    if (!wants_few) return sort_all(items, length);

    // A heap of the best so far. Most elements lose to its worst in one plain comparison.
    std::make_heap(items, items + count);
    T worst = at(static_cast<uint32_t>(items[0]));
    for (int64_t i = count; i < length; ++i) {
      if ((descending ? at(i) <= worst : at(i) >= worst) || item(i) > items[0]) continue;
      std::pop_heap(items, items + count);
      items[count - 1] = item(i);
      std::push_heap(items, items + count);
      worst = at(static_cast<uint32_t>(items[0]));
    }
    std::sort_heap(items, items + count);
    return items;
  }

  const Item* median(Item* items) const {
    for (int64_t i = 0; i < length; ++i) {
      items[i] = item(i);
      if (std::is_floating_point_v<T> && std::isnan(at(i))) return items + i;
    }
    items[0] = select_item(items, length, (length - 1) / 2);
    return items;
  }

  const T* first;
  int64_t step, length;
};

// The positions of the `count` items that `choose(first, step, length, items)` gives for each line.
template <class T, class Choose>
Tensor choose_in_lines(std::string_view op, const Tensor& x, int axis, int64_t count,
                       const Choose& choose) {
  using Item = ItemOf<T>;
  const AroundAxis around(x.shape(), axis);
  const int64_t length = around.length, inner = around.inner;
  if (length > UINT32_MAX)
    fail(op, "axis {} of {} is longer than the limit of {}", axis, x.shape(), UINT32_MAX);
  Shape shape = x.shape();
  shape[axis] = count;
  Tensor result = Tensor::uninitialized(shape, DType::i64);
  if (result.numel() == 0) return result;
  const Tensor packed = contiguous(x);
  const T* in = cpu::input<T>(packed);
  auto* out = cpu::output<int64_t>(result);
  parallel_for(around.outer * inner, grain_for(32 * length), [&](int64_t begin, int64_t end) {
    const Tensor buffer = Tensor::uninitialized({2, length, sizeof(Item)}, DType::u8);
    Item* items = cpu::output<Item>(buffer);
    for (int64_t line = begin; line < end; ++line) {
      const Item* chosen =
          choose(in + line / inner * length * inner + line % inner, inner, length, items);
      int64_t* to = out + line / inner * count * inner + line % inner;
      for (int64_t i = 0; i < count; ++i) to[i * inner] = static_cast<uint32_t>(chosen[i]);
    }
  });
  return result;
}

}  // namespace

Tensor argsort(const Tensor& x, Axis along, int64_t count, bool descending) {
  const int axis = resolve_axis("sort", along, x.shape());
  if (count < 0 || count > x.shape()[axis]) {
    fail("topk", "k = {} is out of range for axis {} of {}", count, axis, x.shape());
  }
  return with_element_type(x.dtype(), [&]<class T>() {
    const auto sorted = [=](const T* first, int64_t step, int64_t length, ItemOf<T>* items) {
      return descending ? Line<T, true>{first, step, length}.sorted(count, items)
                        : Line<T, false>{first, step, length}.sorted(count, items);
    };
    return choose_in_lines<T>("sort", x, axis, count, sorted);
  });
}

Tensor median_position(const Tensor& x, Axis along) {
  const int axis = resolve_axis("median", along, x.shape());
  if (x.shape()[axis] == 0) fail("median", "axis {} of {} is empty", axis, x.shape());
  return with_element_type(x.dtype(), [&]<class T>() {
    const auto median = [](const T* first, int64_t step, int64_t length, ItemOf<T>* items) {
      return Line<T, false>{first, step, length}.median(items);
    };
    return choose_in_lines<T>("median", x, axis, 1, median);
  });
}

}  // namespace tapegrad::kernels
