#include <tapegrad/autograd.hpp>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

// The gradient of `x` in the sum of `f(x)`.
Tensor gradient_of_sum(const std::function<Tensor(const Tensor&)>& f, const Tensor& x) {
  Tape tape;
  tape.watch(x);
  return tape.gradients(sum(f(x)))[x];
}

}  // namespace

TEST_CASE("a write to positions and ranges reaches the tensor, and one to a copy is refused") {
  const Tensor x = zeros({2, 3}, DType::i64), picks = tensor({0, 1});
  assign(x[{Slice(), Slice(None, None, 2)}], 1);
  assign(x[{None, Ellipsis, 1}], tensor({5, 6}));
  assign(diagonal(x, 2), 9);
  const Tensor expected = tensor({{1, 5, 9}, {1, 6, 1}});
  check_equal(x, expected);

  Tape tape;
  const Tensor tracked = parameter(to(x, DType::f32));
  for (const Tensor& target : {x, tracked}) {
    CHECK_THROWS_WITH(assign(target[{Slice(), picks}], 0), mentions("temporary copy"));
    CHECK_THROWS_WITH(assign(target[{picks, picks}], 0), mentions("temporary copy"));
    CHECK_THROWS_WITH(assign(target[{picks > 0, 1}], 0), mentions("temporary copy"));
    CHECK_THROWS_WITH(assign(target[{Slice(), picks}][0], 0), mentions("temporary copy"));
    CHECK_THROWS_WITH(assign(repeat(target, {1, 1}), 0), mentions("temporary copy"));
  }
  check_equal(x, expected);
}

TEST_CASE("from_blob reads const and strided memory, and writes only where it may") {
  const std::vector<float> fixed{1, 2, 3, 4};
  const Tensor read_only = from_blob(fixed.data(), {2, 2});
  check_equal(matmul(read_only, read_only) + 1, tensor({{8.0, 11}, {16, 23}}));
  check_equal(gradient_of_sum([](const Tensor& x) { return x * x; }, read_only), 2 * read_only);
  CHECK_THROWS_WITH(assign(read_only, 0), mentions("read-only"));
  CHECK_THROWS_WITH(assign(detach(read_only)[0], 0), mentions("read-only"));
  CHECK_THROWS_WITH(read_only.mutable_data<float>(), mentions("read-only"));
  CHECK_THROWS_WITH(fuse([](auto x) { return x + 1; }).in_place(read_only), mentions("read-only"));
  CHECK(fixed == std::vector<float>{1, 2, 3, 4});

  std::vector<int64_t> mine{1, 2, 3, 4, 5, 6};
  const Tensor corners = from_blob(mine.data(), {2, 2}, {2, 3});
  check_equal(corners, tensor({{1, 4}, {3, 6}}));
  assign(corners, from_blob(mine.data(), {2, 2}, {3, 2}));
  CHECK(mine == std::vector<int64_t>{1, 2, 4, 3, 5, 6});

  const Tensor windows = from_blob(mine.data(), {4, 3}, {1, 1});
  check_equal(sum(windows, 1), tensor({7, 9, 12, 14}));
  CHECK_THROWS_WITH(assign(windows, 0), mentions("overlap"));
  CHECK_THROWS_WITH(from_blob(mine.data(), {2, 2}, {1}), mentions("one for each axis"));
  CHECK_THROWS_WITH(from_blob(mine.data(), {2}, {-1}), mentions("none negative"));
  CHECK_THROWS_WITH(from_blob(mine.data(), {3}, {INT64_MAX}), mentions("does not fit"));
}

TEST_CASE("of elements scattered to one place, the last wins and gets the gradient") {
  const Tensor indices = tensor({{1, 0, 1}}), source = tensor({{5.0, 6, 7, 8}});
  const auto into_zeros = [&](const Tensor& x) { return scatter(zeros({1, 3}), 1, indices, x); };
  check_equal(into_zeros(source), tensor({{6.0, 7, 0}}));
  check_equal(gradient_of_sum(into_zeros, source), tensor({{0.0, 1, 1, 0}}));
  const auto cubed = [&](const std::vector<Tensor>& in) {
    return pow(scatter(in[0], 1, indices, in[1]), 3);
  };
  CHECK_NOTHROW(gradcheck(cubed, {randn({2, 3}, DType::f64), randn({2, 4}, DType::f64)}));
}

TEST_CASE("the gradient of a unique value goes to its first occurrence") {
  check_equal(gradient_of_sum([](const Tensor& x) { return unique(x); }, tensor({3.0, 1, 3, 1})),
              tensor({1.0, 1, 0, 0}));
}

TEST_CASE("the gradient of a product is right where the product underflows") {
  const Tensor x = tensor({0x1p-100, 0x1p-100});
  check_equal(gradient_of_sum([](const Tensor& all) { return prod(all); }, x), x);
}

TEST_CASE("cdist and its gradients are accurate for points that are close together") {
  // Two clusters, each small beside its distance from the origin, and enough pairs for products.
  manual_seed(3);
  const Tensor centres = repeat(1000 * randn({2, 1, 19}), {1, 20, 1});
  const Tensor points = reshape(centres + 0.01 * randn({2, 20, 19}), {40, 19});
  const Tensor weights = randn({40, 30});
  const auto by_definition = [](const Tensor& a, const Tensor& b) {
    return norm(a[{Slice(), None}] - b, 2, -1);
  };
  const auto by_cdist = [](const Tensor& a, const Tensor& b) { return cdist(a, b); };
  const auto results = [&](const auto& distance, DType dtype) {
    const Tensor a = parameter(to(points, dtype)), b = parameter(to(points[Slice(10)], dtype));
    Tape tape;
    const Tensor distances = distance(a, b);
    const Gradients gradients = tape.gradients(sum(distances * weights));
    return std::vector{distances, gradients[a], gradients[b]};
  };
  const std::vector<Tensor> expected = results(by_definition, DType::f64);
  for_each_instruction_set([&] {
    const std::vector<Tensor> actual = results(by_cdist, DType::f32);
    for (size_t i = 0; i < actual.size(); ++i) check_close(actual[i], expected[i], 2e-5);
  });
}

TEST_CASE("median, searchsorted, nonzero and prod keep to their definitions on long input") {
  manual_seed(4);
  const ForcedSharing sharing;
  const Tensor x = randint(-40, 40, {3, 50, 301});
  for (const int axis : {0, 1, 2}) {
    check_equal(median(x, axis).indices, select(argsort(x, axis), axis, (x.size(axis) - 1) / 2));
  }
  const Tensor sorted = sort(x[{0, 0}]).values, values = x[{1, Ellipsis, 0, None}];
  check_equal(searchsorted(sorted, values), sum(sorted < values, 1, true));
  check_equal(searchsorted(sorted, values, {.right = true}), sum(sorted <= values, 1, true));

  const std::vector<Tensor> at = unbind(nonzero(x > 0), 1);
  check_equal((at[0] * 50 + at[1]) * 301 + at[2], arange(x.numel())[flatten(x > 0)]);
  const Tensor signs = where(x < 0, -1.0, 1.0);
  check_equal(prod(signs), tensor(sum(x < 0).item<int64_t>() % 2 == 0 ? 1.0 : -1.0));
  check_equal(prod(signs, 2), cumprod(signs, 2)[{Ellipsis, -1}]);
}

TEST_CASE("einsum multiplies in an order that keeps intermediates small") {
  // From left to right, the first product would have 2^40 elements.
  const Tensor x = ones({1 << 20});
  check_equal(einsum("i,j,i,j", {x, x, x, x}), tensor(0x1p40));
  const Tensor column = unsqueeze(x, 1);
  check_equal(einsum("ik,jk,j->i", {column, column, x}), x * 0x1p20);
}

TEST_CASE("bad subscripts, equations and shapes get an error that names the cause") {
  const Tensor x = zeros({2, 3}), row = zeros({3}), two = tensor({0, 1}), three = tensor({0, 1, 2});
  const std::vector<std::pair<std::string, std::function<void()>>> cases{
      {"subscripts for 3 axes are too many for [2, 3]",
       [&] {
         x[{0, None, Slice(), 0}];
       }},
      {"only one subscript may be an ellipsis",
       [&] {
         x[{Ellipsis, Ellipsis}];
       }},
      {"index -4 is out of range for axis 1 of [2, 3]",
       [&] {
         x[{0, None, -4}];
       }},
      {"index 3 is out of range for axis 1 of [2, 3]",
       [&] {
         x[{two, two * 3}];
       }},
      {"mask [2] does not match [2, 3] from axis 1 on",
       [&] {
         x[{0, two > 0}];
       }},
      {"index: shapes [2] and [3]",
       [&] {
         x[{two, three}];
       }},
      {"the step must be positive", [&] { x[Slice(None, None, -1)]; }},
      {"scatter: index 2 is out of range", [&] { scatter(x, 0, three[None], 1); }},
      {"repeat: counts [2] are fewer than the axes", [&] { repeat(x, {2}); }},
      {"repeat: a count must not be negative",
       [&] {
         repeat(x, {1, -1});
       }},
      {"64 bits",
       [&] {
         repeat(x, {1, INT64_MAX});
       }},
      {"64 bits",
       [&] {
         repeat_interleave(tensor({INT64_MAX, INT64_MAX}));
       }},
      {"must not be negative", [&] { repeat_interleave(x, -two, 0); }},
      {"one for each entry of axis 1", [&] { repeat_interleave(x, two, 1); }},
      {"roll: shifts [1, 2] must be one for each",
       [&] {
         roll(x, {1, 2});
       }},
      {"meshgrid: tensor 1 is [2, 3]",
       [&] {
         meshgrid({row, x});
       }},
      {"must be a vector or a matrix", [&] { diag(x[None]); }},
      {"diagonal: ", [&] { diagonal(x, 0, 1, -1); }},
      {"must both be vectors", [&] { outer(x, row); }},
      {"size 3 along", [&] { cross(two, two); }},
      {"rows of one length", [&] { cdist(x, transpose(x, 0, 1)); }},
      {"p must be 0 or more", [&] { cdist(x, x, -1); }},
      {"median: axis 0 of [0] is empty", [&] { median(zeros({0}), 0); }},
      {"must match the values [3]", [&] { searchsorted(x, row); }},
      {"is for 2 operands, but 1 were given", [&] { einsum("ij,j", {x}); }},
      {"does not fit the axes of operand 0", [&] { einsum("i", {x}); }},
      {"may hold only letters", [&] { einsum("i..", {x}); }},
      {"no operand has the output's letter k", [&] { einsum("ij->k", {x}); }},
      {"has the letter i twice", [&] { einsum("ij->ii", {x}); }},
      {"axis 0 of operand 1, which is [3], does not match",
       [&] {
         einsum("ij,i", {x, row});
       }},
      {"axis 1 of operand 0, which is [1, 3], does not match", [&] { einsum("ii", {row[None]}); }},
  };
  for (const auto& [message, call] : cases) CHECK_THROWS_WITH(call(), mentions(message));
}
