#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/indexing.hpp>
#include <tapegrad/tensor/kernels/rearrange.hpp>
#include <tapegrad/tensor/kernels/reduce.hpp>
#include <tapegrad/tensor/kernels/sequence.hpp>
#include <tapegrad/tensor/kernels/softmax.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include <cmath>
#include <numeric>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::kernels;
using namespace tapegrad::testing;

namespace {

using Line = std::vector<double>;

// Element by element through the strides, so that no copy kernel is trusted.
Line elements_of(const Tensor& x) {
  Line elements(x.numel());
  with_element_type(x.dtype(), [&]<class T>() {
    const auto* first = static_cast<const T*>(x.address());
    const int64_t *sizes = x.shape().begin(), *strides = x.strides().begin();
    const int rank = x.dim();
    int64_t position = 0;
    for (double& element : elements) {
      int64_t offset = 0;
      for (int64_t axis = rank - 1, rest = position++; axis >= 0; rest /= sizes[axis--])
        offset += rest % sizes[axis] * strides[axis];
      element = static_cast<double>(first[offset]);
    }
  });
  return elements;
}

// The f64 tensor whose lines along `axis` are `f` of those of `x`, and of their number.
Tensor map_lines(const Tensor& x, int axis, const std::function<Line(Line, int64_t)>& f) {
  const Tensor lines = transpose(x, axis, -1);
  const Line all = elements_of(lines);
  const int64_t length = x.size(axis), count = x.numel() / length;
  Line results;
  for (int64_t i = 0; i < count; ++i) {
    const Line result = f(Line(all.begin() + i * length, all.begin() + (i + 1) * length), i);
    results.insert(results.end(), result.begin(), result.end());
  }
  Shape shape = lines.shape();
  shape.back() = -1;
  return transpose(reshape(tensor(results), shape), axis, -1);
}

Line line_of(const Tensor& x, int axis, int64_t number) {
  return elements_of(select(reshape(transpose(x, axis, -1), {-1, x.size(axis)}), 0, number));
}

Tensor plain_reduce(Reducer reducer, Tensor x, const Axes& axes) {
  for (const int64_t axis : axes) {
    x = map_lines(x, static_cast<int>(axis), [reducer](const Line& line, int64_t) -> Line {
      if (reducer == Reducer::min) return {std::ranges::min(line)};
      if (reducer == Reducer::max) return {std::ranges::max(line)};
      if (reducer == Reducer::sum) return {std::accumulate(line.begin(), line.end(), 0.0)};
      return {std::inner_product(line.begin(), line.end(), line.begin(), 0.0)};
    });
    if (reducer == Reducer::sum_of_squares) reducer = Reducer::sum;
  }
  return x;
}

// With many ties, unless it is floating-point.
Tensor random_tensor(const Shape& shape, DType dtype) {
  return is_floating(dtype) ? randn(shape, dtype)
                            : cast(randint(dtype == DType::i64 ? -9 : 0, 9, shape), dtype);
}

// Packed, permuted, sliced and expanded, for three axes.
std::vector<Tensor> in_every_layout(const Shape& shape, DType dtype) {
  return {random_tensor(shape, dtype),
          permute(random_tensor({shape[2], shape[0], shape[1]}, dtype), {1, 2, 0}),
          slice(random_tensor({shape[0], shape[1], 2 * shape[2]}, dtype), 2, 1, INT64_MAX, 2),
          expand(random_tensor({shape[0], 1, shape[2]}, dtype), shape)};
}

void check_any_thread_count(const std::function<Tensor()>& compute, const Tensor& expected,
                            double tolerance) {
  const Tensor result = with_threads(64, compute);
  check_close(result, expected, tolerance);
  CHECK((with_threads(1, compute).to_vector<double>() == result.to_vector<double>()));
}

constexpr std::array every_dtype{DType::boolean, DType::u8, DType::i64, DType::f32, DType::f64};

}  // namespace

TEST_CASE("reductions match plain loops for every dtype, layout and set of axes") {
  manual_seed(1);
  for (const DType dtype : every_dtype) {
    for (const Tensor& x : in_every_layout({2, 3, 19}, dtype)) {
      for (const Axes& axes : {Axes{0}, Axes{1}, Axes{2}, Axes{0, 1}, Axes{2, 0}, Axes{0, 1, 2}}) {
        for (const Reducer reducer :
             {Reducer::sum, Reducer::sum_of_squares, Reducer::min, Reducer::max}) {
          CAPTURE(dtype, x.strides(), axes, reducer);
          const Tensor expected = plain_reduce(reducer, x, axes);
          for_each_instruction_set([&] {
            check_close(reduce(reducer, x, axes), expected, dtype == DType::f32 ? 2e-6 : 1e-14);
          });
        }
      }
    }
  }
}

TEST_CASE("long reductions are right across their pieces, and the same on any threads") {
  manual_seed(2);
  for (const auto& [shape, axis] :
       {std::pair{Shape{3, 20011}, 1}, {{20011, 3}, 0}, {{263, 1031}, 0}, {{4001, 17}, 1}}) {
    const Tensor x = rand(shape);
    for (const Reducer reducer : {Reducer::sum, Reducer::max}) {
      const Tensor expected = plain_reduce(reducer, x, axis);
      for_each_instruction_set([&, axis = axis] {
        check_any_thread_count([&] { return reduce(reducer, x, axis); }, expected, 2e-6);
      });
    }
  }
}

TEST_CASE("the first extreme is found wherever it lies, and NaN wins") {
  for (const double planted : {9.0, HUGE_VAL, double{NAN}}) {
    const Tensor x = rand({70, 70});
    for (int64_t i = 0; i < 70; ++i) fill(slice(select(x, 0, i), 0, i, 70, 33), planted);
    const Tensor columns = clone(transpose(x, 0, 1));
    for_each_instruction_set([&] {
      check_equal(reduce(Reducer::max, x, 1), full({70, 1}, planted));
      check_equal(reduce(Reducer::max, columns, 0), full({1, 70}, planted));
      check_equal(arg_reduce(Reducer::max, x, 1), reshape(arange(70), {70, 1}));
      check_equal(arg_reduce(Reducer::max, columns, 0), reshape(arange(70), {1, 70}));
      CHECK(std::isnan(reduce(Reducer::min, x, {0, 1}).item<double>()) == std::isnan(planted));
    });
  }
  CHECK_THROWS_WITH(reduce(Reducer::max, zeros({0, 2}), 0), mentions("axis 0 of [0, 2] is empty"));
}

TEST_CASE("softmax and its relatives match plain loops at every row length") {
  manual_seed(3);
  for (const int64_t length : {1, 2, 7, 16, 17, 65, 300}) {
    for (const DType dtype : {DType::f32, DType::f64}) {
      CAPTURE(length, dtype);
      const Tensor x = randn({3, length}, dtype), g = randn({3, length}, dtype);
      const auto of_softmax =
          [&](const std::function<double(double p, double g, double dot, double total)>& f) {
            return map_lines(x, 1, [&](Line p, int64_t row) {
              for (double& value : p) value = std::exp(value);
              const Line gradients = line_of(g, 1, row);
              const double scale = std::accumulate(p.begin(), p.end(), 0.0);
              const double dot =
                  std::inner_product(p.begin(), p.end(), gradients.begin(), 0.0) / scale;
              const double total = std::accumulate(gradients.begin(), gradients.end(), 0.0);
              for (int64_t i = 0; i < length; ++i) p[i] = f(p[i] / scale, gradients[i], dot, total);
              return p;
            });
          };
      const double tolerance = dtype == DType::f32 ? 1e-6 : 1e-14;
      const Tensor y = of_softmax([](double p, auto...) { return p; });
      const Tensor log_y = of_softmax([](double p, auto...) { return std::log(p); });
      const Tensor back = of_softmax(
          [](double p, double gradient, double dot, double) { return p * (gradient - dot); });
      const Tensor log_back = of_softmax(
          [](double p, double gradient, double, double total) { return gradient - p * total; });
      for_each_instruction_set([&] {
        check_close(softmax(x), y, tolerance);
        check_close(log_softmax(x), log_y, tolerance);
        check_close(softmax_backward(g, softmax(x)), back, tolerance);
        check_close(log_softmax_backward(g, log_softmax(x)), log_back, tolerance);
      });
    }
  }
}

TEST_CASE("softmax copes with huge, masked and NaN logits") {
  const Tensor x = tensor({{1e30, 1e30, -1e30}, {-1e4, -HUGE_VAL, -1e4}, {0, NAN, 1}});
  for_each_instruction_set([&] {
    check_equal(softmax(x), tensor({{0.5, 0.5, 0}, {0.5, 0, 0.5}, {NAN, NAN, NAN}}));
    const double half = std::log(0.5);
    check_close(log_softmax(x),
                tensor({{half, half, -2e30}, {half, -HUGE_VAL, half}, {NAN, NAN, NAN}}), 1e-6);
  });
}

TEST_CASE("copies and casts keep the elements of every layout") {
  manual_seed(4);
  for (const DType dtype : every_dtype) {
    for (const Tensor& x : in_every_layout({2, 67, 70}, dtype)) {
      CAPTURE(dtype, x.strides());
      const Line expected = elements_of(x);
      for_each_instruction_set([&] {
        const Tensor target = permute(zeros({67, 70, 2}, dtype), {2, 0, 1});
        copy_into(target, x);
        for (const Tensor& copy : {clone(x), cast(x, DType::f64), reshape(x, {70, -1}), target})
          CHECK((elements_of(copy) == expected));
      });
    }
  }
  check_equal(cast(tensor({-1.9, 2.9, NAN, 1e30}), DType::i64), tensor({-1, 2, 0, 0}));
  check_equal(cast(tensor({0.0, -0.1, NAN}), DType::boolean), tensor({false, true, true}));
}

TEST_CASE("views share storage, and copy_into copes with overlap") {
  const Tensor x = arange(6);
  const Tensor corner = select(slice(transpose(reshape(x, {2, 3}), 0, 1), 0, -2, 99), 1, 1);
  fill(corner, -1);
  check_equal(x, tensor({0, 1, 2, 3, -1, -1}));
  copy_into(slice(x, 0, 1, 6), slice(x, 0, 0, 5));
  check_equal(x, tensor({0, 0, 1, 2, 3, -1}));
  CHECK(reshape(slice(zeros({4, 6}), 1, 0, 4), {2, 2, 2, 2}).strides() == Strides{12, 6, 2, 1});
  CHECK_THROWS_WITH(fill(expand(x, {2, 6}), 0), mentions("share memory"));
  CHECK_THROWS_WITH(reshape(x, {4, -1}), mentions("6 elements of [6] as [4, -1]"));
  CHECK_THROWS_WITH(permute(zeros({2, 3}), {1, -1}), mentions("twice"));
}

TEST_CASE("argsort is a stable sort by each of its methods") {
  manual_seed(5);
  for (const DType dtype : every_dtype) {
    for (const int64_t length : {9, 700}) {
      for (const Tensor& x : in_every_layout({2, length, 2}, dtype)) {
        const bool descending = x.is_contiguous();
        const Tensor expected = map_lines(x, 1, [&](const Line& line, int64_t) {
          std::vector<size_t> order(line.size());
          std::iota(order.begin(), order.end(), 0);
          std::ranges::stable_sort(order, {},
                                   [&](size_t i) { return descending ? -line[i] : line[i]; });
          return Line(order.begin(), order.end());
        });
        for (const int64_t count : {length, length / 2, int64_t{3}, int64_t{0}}) {
          CAPTURE(dtype, length, count, x.strides());
          check_close(argsort(x, 1, count, descending), slice(expected, 1, 0, count), 0);
        }
      }
    }
  }
}

TEST_CASE("large scans, gathers and scatters match plain loops, on any threads") {
  manual_seed(6);
  const int axis = GENERATE(0, 1);
  const Tensor x = randn({170, 301}), source = randn({170, 301});
  const Tensor indices = randint(x.size(axis), x.shape()),
               list = randint(x.size(axis), {x.size(axis)});
  const Line listed = elements_of(list);
  const Tensor by_line = transpose(clone(transpose(indices, axis, -1)), axis, -1);
  const auto check_pair = [&](const std::function<Line(int64_t)>& positions,
                              const std::function<Tensor()>& take,
                              const std::function<Tensor()>& add) {
    check_any_thread_count(take,
                           map_lines(x, axis,
                                     [&](const Line& line, int64_t number) {
                                       Line taken = positions(number);
                                       for (double& entry : taken)
                                         entry = line[static_cast<size_t>(entry)];
                                       return taken;
                                     }),
                           0);
    check_any_thread_count(add,
                           map_lines(x, axis,
                                     [&](Line line, int64_t number) {
                                       const Line at = positions(number),
                                                  added = line_of(source, axis, number);
                                       for (size_t i = 0; i < at.size(); ++i)
                                         line[static_cast<size_t>(at[i])] += added[i];
                                       return line;
                                     }),
                           2e-6);
  };
  check_pair([&](int64_t) { return Line(listed); }, [&] { return index_select(x, axis, list); },
             [&] { return index_add(x, axis, list, source); });
  check_pair([&](int64_t number) { return line_of(indices, axis, number); },
             [&] { return gather(x, axis, by_line); },
             [&] { return scatter_add(x, axis, indices, source); });

  const Tensor sums = map_lines(x, axis, [](Line line, int64_t) {
    std::partial_sum(line.begin(), line.end(), line.begin());
    return line;
  });
  check_any_thread_count([&] { return cumsum(x, axis); }, sums, 1e-7);
  check_close(flip(cumsum(flip(x, axis), axis, true), axis), sums, 1e-7);
}

TEST_CASE("true_positions finds every position across its blocks") {
  const Tensor mask = zeros({100003}, DType::boolean);
  CHECK(true_positions(mask).numel() == 0);
  fill(slice(mask, 0, 4, INT64_MAX, 7), true);
  check_any_thread_count([&] { return true_positions(mask); }, arange(4, 100003, 7), 0);
}
