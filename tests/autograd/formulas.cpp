#include <tapegrad/autograd.hpp>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

using Tensors = std::vector<Tensor>;

const auto snake = [](auto x, auto a) { return x + square(sin(a * x)) / a; };

// Each keeps values of about 1 finite and of about that size, so that errors stay comparable.
using Piece = Tensor (*)(const Tensor&, const Tensor&, const Tensor&);
#define PIECE(formula)                                                                      \
  [](const Tensor& a, [[maybe_unused]] const Tensor& b, [[maybe_unused]] const Tensor& c) { \
    return formula;                                                                         \
  }
const std::vector<Piece> pieces{
    PIECE(a + b),
    PIECE(a - b),
    PIECE(0.5 * a * b),
    PIECE(a / (2 + square(b))),
    PIECE(1 - a),
    PIECE(-a + 0.25),
    PIECE(3 / (3 + abs(a))),
    PIECE(a* sign(b)),
    PIECE(sqrt(1 + a * a) - b),
    PIECE(rsqrt(2 + square(a))),
    PIECE(reciprocal(2 + abs(a))),
    PIECE(exp(-square(a))),
    PIECE(expm1(tanh(a))),
    PIECE(log(1 + abs(a))),
    PIECE(log1p(square(a))),
    PIECE(sin(a) * cos(b)),
    PIECE(erf(a)),
    PIECE(pow(tanh(a), 3)),
    PIECE(pow(1 + sigmoid(a), 1.7)),
    PIECE(pow(1 + sigmoid(a), tanh(b))),
    PIECE(relu(a) + leaky_relu(b, 0.1)),
    PIECE(elu(a, 0.7)),
    PIECE(gelu(a) - gelu(b, GeluApproximation::tanh)),
    PIECE(silu(a) - softplus(b, 2)),
    PIECE(maximum(a, b) - minimum(b, c)),
    PIECE(clamp(a, -0.5, 0.75) + clamp_min(b, 0.125)),
    PIECE(where(a < b, c, 0.5 * a)),
    PIECE(where(a >= 0.25, 1, b)),
    PIECE(where(a != b, a, c)),
    PIECE(where(a == a, b, 0.5)),
    PIECE(where(logical_and(a > 0, logical_not(b > 0)), a, c)),
    PIECE(where(a > 0, sqrt(a + 0.5), b)),
    PIECE(a*(b <= 0)),
    PIECE(a* detach(b)),
    PIECE(to(to(a, DType::f64) * 0.5, a.dtype())),
};
#undef PIECE

class RandomCase {
 public:
  explicit RandomCase(uint64_t seed)
      : stream_(seed), dtype(seed % 2 == 0 ? DType::f32 : DType::f64) {
    const std::array<Shape, 6> shapes{{{}, {7}, {3, 5}, {2, 3, 300}, {70, 19}, {3, 1, 2500}}};
    const Shape& shape = shapes[draw(shapes.size())];
    for (int i = 0; i < 3; ++i) inputs.push_back(draw_input(shape));
    for (size_t known = 3, count = 3 + 1 + draw(8); known < count; ++known)
      steps_.push_back({draw(pieces.size()), known - 1 - draw(2), draw(known), draw(known)});
    second_result_ = draw(3 + steps_.size());
  }

  std::tuple<Tensor, Tensor> operator()(const Tensor& a, const Tensor& b, const Tensor& c) const {
    Tensors values{a, b, c};
    for (const auto& [piece, first, second, third] : steps_)
      values.push_back(pieces[piece](values[first], values[second], values[third]));
    return {values.back(), values[second_result_]};
  }

 private:
  size_t draw(size_t bound) { return stream_.below(bound, drawn_++); }

  // Some axes are broadcast or missing, and the elements may be strided or in another order.
  Tensor draw_input(Shape shape) {
    for (int64_t& size : shape) size = draw(4) == 0 ? 1 : size;
    if (!shape.empty() && draw(4) == 0) shape.erase(0);
    const size_t layout = shape.empty() ? 0 : draw(4);
    if (layout == 1) std::swap(shape[0], shape.back());
    if (layout == 2) shape.back() *= 2;
    const Tensor x = randn(shape, dtype, stream_.fork(drawn_++));
    return layout == 1 ? transpose(x, 0, -1) : layout == 2 ? slice(x, -1, 0, shape.back(), 2) : x;
  }

  RandomStream stream_;
  uint64_t drawn_ = 0;
  std::vector<std::array<size_t, 4>> steps_;
  size_t second_result_ = 0;

 public:
  DType dtype;
  Tensors inputs;
};

template <class Function>
MultiOutputFunction on_lists(const Function& f) {
  return [f](const Tensors& in) {
    const auto [first, second] = f(in[0], in[1], in[2]);
    return Tensors{first, second};
  };
}

// The gradients of `f` under fixed random weights.
MultiOutputFunction derivative(const MultiOutputFunction& f) {
  return [f](const Tensors& in) {
    Tensors weights;
    for (const Tensor& y : f(in)) weights.push_back(rand(y.shape(), y.dtype(), RandomStream(1)));
    return vjp(f, in, weights);
  };
}

}  // namespace

TEST_CASE("random formulas equal their unfused selves, to the second derivative") {
  for_each_instruction_set([] {
    for (uint64_t seed = 0; seed < 120; ++seed) {
      const RandomCase formula(seed);
      MultiOutputFunction plain = on_lists(formula), fused = on_lists(fuse(formula));
      for (int order = 0; order <= 2; ++order) {
        INFO("seed " << seed << ", order " << order);
        const Tensors expected = plain(formula.inputs), actual = fused(formula.inputs);
        for (size_t i = 0; i < expected.size(); ++i) {
          CHECK(actual[i].dtype() == expected[i].dtype());
          // A broadcast input's gradient is a sum, which rounds in proportion to its terms.
          const double scale = 1 + max(abs(expected[i])).item<double>();
          check_close(actual[i] / scale, expected[i] / scale,
                      formula.dtype == DType::f32 ? 1e-4 : 1e-12);
        }
        plain = derivative(plain);
        fused = derivative(fused);
      }
    }
  });
}

TEST_CASE("a formula's derivatives are those of finite differences, to the third") {
  const Tensors inputs{randn({3, 4}, DType::f64), 1 + rand({4}, DType::f64)};
  CHECK_NOTHROW(
      gradcheck([](const Tensors& in) { return fuse(snake)(in[0], in[1]); }, inputs, {.order = 3}));
}

TEST_CASE("a formula takes numbers, gives several results, and may call another") {
  const Tensor x = tensor({1.0, 2.0});
  const auto [s, d] = fuse([](auto p, auto q) { return std::tuple(p + q, p - q); })(x, 1);
  check_equal(s, tensor({2.0, 3.0}));
  check_equal(d, tensor({0.0, 1.0}));

  const auto twice = fuse([](const Tensor& t) { return 2 * t; });
  check_equal(fuse([&](auto t) { return twice(t) + twice(3); })(x), tensor({8.0, 10.0}));
  check_equal(fuse([](auto t) { return t > 1; })(x), tensor({false, true}));
  check_equal(fuse([](auto i) { return i * i - 1; })(tensor({2, 3})), tensor({3, 8}));
  CHECK(fuse(snake)(zeros({0, 3}), ones({3})).shape() == Shape{0, 3});
}

TEST_CASE("what a formula captures is read at each call, and gets its gradient") {
  double factor = 2;
  const Tensor w = parameter(tensor({1.0, 3.0})), unused = parameter(ones({2}));
  const auto scaled = fuse([&](auto x, auto /*ignored*/) { return factor * w * x; });
  check_equal(scaled(5, unused), tensor({10.0, 30.0}));
  factor = 3;
  Tape tape;
  const Tensor y = scaled(tensor({{1.0, 2.0}, {3.0, 4.0}}), unused);
  factor = 100;
  const Gradients gradients = tape.gradients(sum(y));
  check_equal(gradients[w], tensor({12.0, 18.0}));
  CHECK_FALSE(gradients.contains(unused));
}

TEST_CASE("a formula is one op, and keeps only its inputs") {
  const Tensor x = parameter(randn({50, 40})), a = parameter(ones({40}));
  Tape tape;
  const Tensor y = fuse(snake)(x, a);
  const std::vector<TapeEntry> entries = tape.entries();
  REQUIRE(entries.size() == 3);
  CHECK(entries[2].op == "formula");
  CHECK(y.is_only_owner());
  assign(x, 0);
  CHECK_THROWS_WITH(tape.gradients(sum(y)), mentions("changed in place"));
}

TEST_CASE("the branch that a formula's where did not take spoils no gradient") {
  const auto root = fuse([](auto x) { return where(x > 0, sqrt(x), 0); });
  check_equal(grad([&](const Tensor& x) { return sum(root(x)); })(tensor({-1.0, 0.0, 4.0})),
              tensor({0.0, 0.0, 0.25}));
}

TEST_CASE("a formula gives the same bits on any number of threads") {
  const Shape shape = GENERATE(Shape{700}, Shape{300, 1}, Shape{}, Shape{1, 300, 700});
  const Tensors inputs{randn({2, 300, 700}), 1 + rand(shape)};
  const Tensor weights = randn(inputs[0].shape());
  const auto compute = [&] {
    const auto f = [](const Tensors& in) { return fuse(snake)(in[0], in[1]); };
    const Tensors gradients = vjp(f, inputs, weights);
    return cat({flatten(f(inputs)), flatten(gradients[0]), flatten(gradients[1])});
  };
  const Tensor alone = with_threads(1, compute);
  check_equal(with_threads(2, compute), alone);
  const auto plain = [](const Tensors& in) { return snake(in[0], in[1]); };
  const Tensor expected =
      vjp(plain, {to(inputs[0], DType::f64), to(inputs[1], DType::f64)}, weights)[1];
  const double scale = max(abs(expected)).item<double>();
  check_close(to(slice(alone, 0, -expected.numel(), alone.numel()), DType::f64) / scale,
              flatten(expected) / scale, 1e-4);
}

TEST_CASE("in_place writes what the formula returns, whatever overlaps") {
  const auto rotate = fuse([](auto a, auto b, auto c) { return std::tuple(b + c, a * 2); });
  const Tensor start = randn({2, 40, 90}), c = randn({90});
  const Tensor a = clone(start[0]), b = clone(start[1]);
  SECTION("tensors of their own") {
    rotate.in_place(a, b, c);
    check_equal(a, start[1] + c);
    check_equal(b, start[0] * 2);
  }
  SECTION("strided views of one tensor") {
    const Tensor both = clone(permute(start, {1, 2, 0}));
    rotate.in_place(select(both, 2, 0), select(both, 2, 1), c);
    check_equal(both, stack({start[1] + c, start[0] * 2}, 2));
  }
  SECTION("an argument that is a part of a target") {
    rotate.in_place(a, b, a[0]);
    check_equal(a, start[1] + start[0][0]);
  }
  SECTION("what cannot be written is refused") {
    CHECK_THROWS_WITH(rotate.in_place(a, 1, c), mentions("must be tensors"));
    CHECK_THROWS_WITH(rotate.in_place(a, b[b > 0], 1), mentions("temporary copy"));
    const Tape tape;
    CHECK_THROWS_WITH(rotate.in_place(a, b, parameter(c)), mentions("no gradient flows"));
  }
}

TEST_CASE("a formula that branches or is not element-wise is told what to write") {
  const Tensor x = ones({2, 2});
  const auto branches = [](const Tensor& t) { return t.item<float>() > 0 ? t : -t; };
  CHECK_THROWS_WITH(fuse(branches)(ones({})), mentions("where(condition, a, b)"));
  CHECK_THROWS_WITH(fuse([](auto t) { return t - mean(t); })(x), mentions("outside the formula"));
  CHECK_THROWS_WITH(fuse([](auto t) { return matmul(t, t); })(x), mentions("element-wise ops"));
  CHECK_THROWS_WITH(fuse([](auto t) { return t[0]; })(x), mentions("element-wise ops"));
  const auto own_op = [](auto t) { return record("mine", t * 2, wrt(t, std::identity())); };
  CHECK_THROWS_WITH(fuse(own_op)(x), mentions("ops of your own"));
  CHECK_THROWS_WITH(fuse(snake)(x, ones({3})), mentions("[3]"));

  Tensor kept;
  fuse([&](auto t) { return kept = t + 1; })(x);
  CHECK_THROWS_WITH(kept * 2, mentions("no values"));
  CHECK_THROWS_WITH(fuse([&](auto t) { return t + kept; })(x), mentions("no values"));
}

TEST_CASE("elementwise takes several inputs, which broadcast") {
  const auto hypotenuse = [](auto a, auto b) { return std::hypot(a, b); };
  check_equal(elementwise(tensor({{3.0}, {0.0}}), tensor({4.0, 0.0}, DType::f64), hypotenuse),
              tensor({{5.0, 3.0}, {4.0, 0.0}}, DType::f64));
}
