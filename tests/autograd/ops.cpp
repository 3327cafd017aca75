// What the op table cannot show: extreme inputs, errors, and what must or must not compile.
#include <tapegrad/autograd.hpp>

#include <cmath>
#include <cstring>

#include "support/testing.hpp"

using namespace std;  // whose max, min, clamp, sort and pow must not get in the way
using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

Tensor gradient_of_sum(const TensorFunction& f, const Tensor& x) {
  return grad([&](const Tensor& t) { return sum(f(t)); })(x);
}

template <class Second>
constexpr bool max_accepts = requires(const Tensor& x, Second second) {
  max(x, second);
};
static_assert(max_accepts<int> && max_accepts<size_t> && max_accepts<Tensor>);
static_assert(!max_accepts<double> && !max_accepts<float>);

}  // namespace

TEST_CASE("ops win over their namesakes in std and POSIX") {
  Tensor a = tensor({1.0, 4.0}), b = tensor({3.0, 2.0});
  check_equal(max(a, b), tensor({3.0, 4.0}));
  check_equal(min(a, b), tensor({1.0, 2.0}));
  check_equal(clamp(a, b - 1, b), tensor({2.0, 2.0}));
  check_equal(sort(b).values, tensor({2.0, 3.0}));
  check_equal(pow(a, 2), tensor({1.0, 16.0}));
  check_equal(index(a, 0) + select(a, 0, 1) + a[size_t{1}], tensor(9.0));
  check_close(tapegrad::std(b), tensor(sqrt(0.5)), 1e-7);
  CHECK(max(1, 2) + pow(2, 3) + clamp(5, 0, 1) == 11);
}

TEST_CASE("dtypes promote as in PyTorch") {
  const Tensor bytes = tensor({200}, DType::u8), wide = ones({}, DType::f64);
  CHECK((bytes + 1).dtype() == DType::u8);
  CHECK((bytes * 0.5).dtype() == DType::f32);
  CHECK((bytes + tensor({1})).dtype() == DType::i64);
  CHECK((tensor({true}) + 1).dtype() == DType::i64);
  CHECK((ones({2}) + wide).dtype() == DType::f32);
  CHECK((bytes + wide).dtype() == DType::f64);
  CHECK(pow(bytes, 0.5).dtype() == DType::f32);
  check_equal(clamp(tensor({1, 5}), 1.5, 9), tensor({1.5, 5.0}));
  check_equal(bytes < 300, tensor({true}));
  check_equal(clamp(bytes, -1, 300), bytes);
  check_equal(minimum(bytes, 300), bytes);
}

TEST_CASE("circular padding wraps what is left after a crop, as in PyTorch") {
  const auto wrap = [](const Shape& widths) {
    return pad(arange(5), widths, {.mode = PadMode::circular});
  };
  check_equal(wrap({2, -1}), tensor({2, 3, 0, 1, 2, 3}));
  check_equal(wrap({-2, 3}), tensor({2, 3, 4, 2, 3, 4}));
  CHECK_THROWS_WITH(wrap({4, -2}), mentions("too short"));
  check_equal(pad(arange(5), {-2, 4}, {.mode = PadMode::reflect}), tensor({2, 3, 4, 3, 2, 1, 0}));
}

TEST_CASE("gradients are right where formulas break down") {
  const Tensor bases = tensor({0.0, 2.0});
  check_close(gradient_of_sum([&](const Tensor& e) { return pow(bases, e); }, ones({2})),
              tensor({0, 2 * log(2.0)}), 1e-7);
  const Tensor exponents = tensor({0.0, 1.0, 2.0});
  check_equal(gradient_of_sum([&](const Tensor& b) { return pow(b, exponents); }, zeros({3})),
              tensor({0.0, 1.0, 0.0}));
  for (const int exponent : {0, 1, 2, 3}) {
    check_equal(gradient_of_sum([=](const Tensor& b) { return pow(b, exponent); }, zeros({})),
                full({}, exponent == 1, DType::f32));
  }
  check_equal(gradient_of_sum([](const Tensor& x) { return norm(x); }, zeros({3})), zeros({3}));
  check_close(gradient_of_sum(
                  [](const Tensor& x) {
                    return gather(x, 0, tensor({0, 0})) * tensor({0.2, 0.3});
                  },
                  ones({2})),
              tensor({0.5, 0}), 1e-7);
  check_close(gradient_of_sum([](const Tensor& x) { return max(x); }, tensor({1.0, 2, 2, 2})),
              tensor({0, 1, 1, 1}) / 3, 1e-7);
  check_equal(gradient_of_sum([](const Tensor& x) { return max(x); }, tensor({1.0, NAN})),
              tensor({0.0, 1.0}));
  check_equal(gradient_of_sum([](const Tensor& x) { return logsumexp(x); }, tensor({1e8, 1e8})),
              tensor({0.5, 0.5}));
}

TEST_CASE("NaN stays NaN") {
  const Tensor x = tensor({NAN}), row = tensor({1, NAN, 2});
  for (const Tensor& y :
       {relu(x), leaky_relu(x), elu(x), gelu(x), softplus(x), clamp(x, 0, 1), clamp_min(x, 0),
        clamp(ones({}), NAN, 2), maximum(0, x), minimum(x, 0), max(row), min(row, 0).values,
        topk(row, 1).values, logsumexp(row), norm(row, 3)}) {
    CHECK(isnan(y.item<double>()));
  }
}

TEST_CASE("losses are right at extreme logits") {
  check_close(cross_entropy(tensor({{1e8, 1e8}}), tensor({0})), tensor(log(2.0)), 1e-7);
  check_close(cross_entropy(tensor({{0, -HUGE_VAL, 0}}), tensor({2})), tensor(log(2.0)), 1e-7);
  const Tensor logits = tensor({100.0, 0.0, -100.0});
  const auto terms = [](const Tensor& x) {
    return binary_cross_entropy_with_logits(x, zeros({3}), {.reduction = Reduction::none});
  };
  check_close(terms(logits), tensor({100, log(2.0), 0}), 1e-7);
  check_close(gradient_of_sum(terms, logits), tensor({1, 0.5, 0}), 1e-7);
  const Tensor certain = tensor({0.0, 1.0});
  check_equal(kl_div(log(certain), certain), tensor(0.0));
}

TEST_CASE("the fused cross-entropy has the gradient of its parts, however it is used") {
  const Tensor logits = parameter(randn({5, 3})), labels = tensor({0, 2, -100, 1, 1});
  Tape tape({.persistent = true});
  const Tensor fused = cross_entropy(logits, labels);
  const Tensor expected = tape.gradients(nll_loss(log_softmax(logits, 1), labels))[logits];
  check_close(tape.gradients(fused)[logits], expected, 1e-6);
  check_close(tape.gradients(3 * fused)[logits], 3 * detach(expected), 1e-6);
  const Tensor plain = grad([&](const Tensor& x) { return cross_entropy(x, labels); })(logits);
  check_close(plain, expected, 1e-6);
}

TEST_CASE("the mean of 20 million ones is 1 along any axis") {
  const Tensor x = ones({20'000'000});
  check_equal(mean(x), tensor(1.0));
  check_equal(mean(reshape(x, {-1, 2}), 0), ones({2}));
  check_equal(mean(reshape(x, {2, -1}), 1), ones({2}));
}

TEST_CASE("a tensor may have more than 2^31 elements") {
  const int64_t rows = (int64_t{1} << 31) + 5;
  const Tensor x = expand(tensor({1, 2}, DType::u8), {rows, 2});
  CHECK(sum(x).item<int64_t>() == 3 * rows);
  check_equal(amax(x, 0), x[rows - 1]);
  CHECK(slice(x, 0, 3).numel() == 2 * (rows - 3));
  check_equal(gather(x, 0, tensor({{rows - 1, rows - 2}})), narrow(x, 0, 0, 1));
  const auto spread = [&](const Tensor& t) { return expand(t, {rows}); };
  CHECK(gradient_of_sum(spread, ones({}, DType::f64)).item<int64_t>() == rows);
  CHECK_THROWS_WITH(expand(x, {rows, rows, rows, 2}), mentions("64 bits"));
}

TEST_CASE("scatter_add takes a source larger than its indices") {
  const Tensor indices = tensor({{1, 1}});
  const auto scatter = [&](const vector<Tensor>& in) {
    return scatter_add(in[0], 1, indices, in[1]);
  };
  check_equal(scatter({zeros({2, 2}), ones({2, 3})}), tensor({{0.0, 2}, {0, 0}}));
  CHECK_NOTHROW(gradcheck(scatter, {randn({2, 2}, DType::f64), randn({2, 3}, DType::f64)}));
}

TEST_CASE("the gradients of pieces are joined once, afresh for each walk") {
  const Tensor w = parameter(ones({3}));
  Tape tape({.persistent = true});
  const vector<Tensor> pieces = unbind(w);
  check_equal(tape.gradients(2 * pieces[0])[w], tensor({2.0, 0, 0}));
  Profiler profiler;
  check_equal(tape.gradients(pieces[1] * pieces[2])[w], tensor({0.0, 1, 1}));
  const auto rows = profiler.rows();
  CHECK(ranges::find(rows, "unbind", &Profiler::Row::op)->backward_calls == 1);
}

TEST_CASE("a wrong shape, dtype, axis or index names the op and the values") {
  const Tensor x = zeros({2, 3}), labels = tensor({0, 1});
  const vector<pair<string, function<void()>>> mistakes{
      {"add: shapes [2, 3] and [2] do not broadcast", [&] { x + zeros({2}); }},
      {"cross_entropy: labels [2, 3] do not match the input [2, 3, 5], which needs [2, 5]; the "
       "classes must be axis 1",
       [&] {
         cross_entropy(zeros({2, 3, 5}), zeros({2, 3}, DType::i64));
       }},
      {"clamp: shapes [2, 3] and [2]", [&] { clamp(x, zeros({2}), 1); }},
      {"pow: i64 cannot be raised to the negative power -1", [&] { pow(labels, -1); }},
      {"masked_fill: the mask must be bool and broadcast to [3], but is bool [2, 3]",
       [&] { masked_fill(x[0], x > 0, 1); }},
      {"mean: needs f32 or f64, but got i64 [2]", [&] { mean(labels); }},
      {"std: axis 2 is out of range for shape [2, 3]", [&] { stddev(x, 2); }},
      {"sum: axis 1 is out of range for shape []", [&] { sum(zeros({}), 1); }},
      {"logsumexp: axes [1, -1] name axis 1 of [2, 3] twice",
       [&] {
         logsumexp(x, {1, -1});
       }},
      {"max: axis 0 of [0] is empty", [&] { max(zeros({0}), 0); }},
      {"topk: k = 4 is out of range for axis 1 of [2, 3]", [&] { topk(x, 4); }},
      {"softmax: axis -3 is out of range", [&] { softmax(x, -3); }},
      {"select: index 2 is out of range for axis 0 of [2, 3]", [&] { x[2]; }},
      {"index: index -3 is out of range for axis 0 of [2, 3]", [&] { x[tensor({-3})]; }},
      {"index: mask [3] does not match [2, 3] from axis 0 on", [&] { x[x[0] > 0]; }},
      {"index: the key must be i64 or bool, not f32", [&] { x[x]; }},
      {"index_select: index -1 is out of range for axis 1 of [2, 3]",
       [&] { index_select(x, 1, tensor({-1})); }},
      {"index_add: source [2, 3] must be [2, 2]", [&] { index_add(x, 1, labels, x); }},
      {"gather: index 3 is out of range for axis 1 of [2, 3]",
       [&] { gather(x, 1, tensor({{3}})); }},
      {"gather: index 0 is out of range for axis 0 of [0]", [&] { gather(zeros({0}), 0, labels); }},
      {"gather: indices [2] need as many axes as the input [2, 3]", [&] { gather(x, 1, labels); }},
      {"scatter_add: index 2 is out of range for axis 0",
       [&] { scatter_add(x, 0, tensor({{2}}), x); }},
      {"scatter_add: indices [2] need as many axes as the source [1]",
       [&] { scatter_add(x[0], 0, labels, ones({1})); }},
      {"one_hot: label 1 is out of range for 1 classes", [&] { one_hot(labels, 1); }},
      {"narrow: 2 entries from 2 on do not lie within axis 1 of [2, 3]",
       [&] { narrow(x, 1, 2, 2); }},
      {"slice: the step must be positive, not -1", [&] { slice(x, 0, 0, 2, -1); }},
      {"slice_scatter: source [2, 3] must have the shape", [&] { slice_scatter(x, x, 1, 1); }},
      {"cat: tensor 1 is [3], which cannot be joined to [2, 3] along axis 0",
       [&] {
         cat({x, x[0]});
       }},
      {"cat: the list of tensors is empty", [&] { cat({}); }},
      {"stack: tensor 1 is [3], but the first is [2, 3]",
       [&] {
         stack({x, x[0]});
       }},
      {"split: sizes [1, 1] do not make up axis 1 of [2, 3]",
       [&] {
         split(x, {1, 1}, 1);
       }},
      {"pad: widths [1] must be pairs", [&] { pad(x, {1}); }},
      {"pad: widths [-2, -2] crop more than there is of [2, 3]",
       [&] {
         pad(x, {-2, -2});
       }},
      {"pad: axis 1 of [2, 3] is too short",
       [&] {
         pad(x, {3, 0}, {.mode = PadMode::reflect});
       }},
      {"tril: input [3] needs at least two axes", [&] { tril(x[0]); }},
      {"cross_entropy: label 100 is out of range for 2 classes",
       [&] {
         cross_entropy(zeros({1, 2}), tensor({100}));
       }},
      {"cross_entropy: labels [1] do not match the input [2, 3]",
       [&] { cross_entropy(x, tensor({0})); }},
      {"cross_entropy: probabilities [2] must have the shape",
       [&] { cross_entropy(x, zeros({2})); }},
      {"cross_entropy: weight [2] needs one entry for each of 3",
       [&] { cross_entropy(x, labels, {.weight = ones({2})}); }},
      {"nll_loss: label -1 is out of range", [&] { nll_loss(x, labels - 1); }},
      {"mse_loss: input [3] and target [3, 1] must have one shape",
       [&] {
         mse_loss(zeros({3}), zeros({3, 1}));
       }},
      {"huber_loss: delta must be positive", [&] { huber_loss(x, x, {.delta = 0}); }},
  };
  for (const auto& mistake : mistakes) CHECK_THROWS_WITH(mistake.second(), mentions(mistake.first));
}
