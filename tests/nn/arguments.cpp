// What a PyTorch user would type means what it means there, throws, or does not compile.
#include <tapegrad/nn.hpp>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

// Whether an expression of the tensor `x` compiles.
#define COMPILES(...)                             \
  []<class T>(const T*) {                         \
    return requires(const T& x) { __VA_ARGS__; }; \
  }(static_cast<Tensor*>(nullptr))

TEST_CASE("a bool is not an axis or a size, and an axis is not a flag") {
  STATIC_REQUIRE(COMPILES(sum(x, 1, true)));
  STATIC_REQUIRE(!COMPILES(sum(x, true)));
  STATIC_REQUIRE(!COMPILES(sum(x, {0, true})));
  STATIC_REQUIRE(!COMPILES(sum(x, 0, 1)));
  STATIC_REQUIRE(!COMPILES(amax(x, 1, 2)));
  STATIC_REQUIRE(!COMPILES(var(x, false)));
  STATIC_REQUIRE(!COMPILES(norm(x, 2, true)));
  STATIC_REQUIRE(!COMPILES(sort(x, true)));
  STATIC_REQUIRE(!COMPILES(topk(x, 2, false)));
  STATIC_REQUIRE(!COMPILES(max_pool2d(x, true)));
  STATIC_REQUIRE(!COMPILES(index(x, true)));
  STATIC_REQUIRE(!COMPILES(x.size(true)));
  // After the axes, a bool is PyTorch's `unbiased`.
  check_equal(var(tensor({1.0, 3.0}), 0, false), tensor(1.0));
  check_equal(var(tensor({1.0, 3.0}), 0, true, true), tensor({2.0}));
}

TEST_CASE("a pair of strides is not taken for two options") {
  STATIC_REQUIRE(COMPILES(conv2d(x, x, x, {.stride = {2, 1}})));
  STATIC_REQUIRE(!COMPILES(conv2d(x, x, x, {2, 1})));
  STATIC_REQUIRE(!COMPILES(conv_transpose2d(x, x, x, {2, 1})));
  STATIC_REQUIRE(!COMPILES(max_pool2d(x, {2, 2}, {2, 1})));
  STATIC_REQUIRE(!COMPILES(avg_pool2d(x, {2, 2}, {2, 1})));
  STATIC_REQUIRE(!COMPILES(interpolate(x, {4, 12})));
  STATIC_REQUIRE(COMPILES(nn::Conv2d{x.size(1), 1, 3, {.stride = {2, 1}}}));
  STATIC_REQUIRE(!COMPILES(nn::Conv2d{x.size(1), 1, 3, {2, 1}}));
  STATIC_REQUIRE(!COMPILES(nn::ConvTranspose2d{x.size(1), 1, 3, {2, 1}}));
  STATIC_REQUIRE(!COMPILES(nn::MaxPool2d{x.size(1), {2, 1}}));
  STATIC_REQUIRE(!COMPILES(nn::TransformerEncoderLayer(4, 2)(x, {x})));
}

TEST_CASE("a shape's axes count from the end when negative, and are checked") {
  Shape shape = zeros({2, 3, 4}).shape();
  CHECK((shape[-1] == 4 && shape[-3] == 2 && shape[size_t{1}] == 3));
  CHECK(shape.subrange(0, -1) == Shape{2, 3});
  CHECK(shape.subrange(-2, 3) == Shape{3, 4});
  CHECK_THROWS_WITH(shape[3], "shape: axis 3 is out of range for shape [2, 3, 4]");
  CHECK_THROWS_WITH(shape[-4], mentions("axis -4 is out of range"));
  CHECK_THROWS_WITH(shape.subrange(0, 4), mentions("axis 4 is out of range"));
  CHECK_THROWS_WITH(shape.insert(4, 1), mentions("axis 4 is out of range"));
  CHECK_THROWS_WITH(shape.erase(3), mentions("axis 3 is out of range"));
  CHECK_THROWS_WITH(Shape().back(), mentions("axis -1 is out of range"));
  shape.insert(-1, 7);
  shape.erase(-4);
  CHECK(shape == Shape{3, 7, 4});
}

TEST_CASE("positions in a list of layers count from the end when negative") {
  const nn::Sequential net{nn::ReLU{}, nn::Tanh{}};
  const nn::ModuleList<nn::ReLU> list{2, [] { return nn::ReLU{}; }};
  CHECK((&net[-1] == &net[1] && &list[-2] == &list[0]));
  CHECK_THROWS_WITH(net[-3], mentions("no layer -3 among 2"));
  CHECK_THROWS_WITH(list[-3], mentions("no module -3 among 2"));
}

TEST_CASE("a vector picks rows, as a list does in Python") {
  const Tensor x = reshape(arange(9), {3, 3}), ends = tensor({{0, 1, 2}, {6, 7, 8}});
  check_equal(x[std::vector<int64_t>{0, 2}], ends);
  check_equal(index(x, std::vector{0, -1}), ends);
  check_equal(x[std::vector<uint8_t>{0, 2}], ends);
  check_equal(x[std::vector{true, false, true}], ends);
  check_equal(x[{0, 2}], tensor(2));
}

TEST_CASE("dtypes promote by kind and width, and an unknown one is refused") {
  using enum DType;
  const std::array ascending{boolean, u8, i64, f32, f64};
  for (size_t a = 0; a < ascending.size(); ++a) {
    for (size_t b = 0; b < ascending.size(); ++b)
      CHECK(promote_types(ascending[a], ascending[b]) == ascending[std::max(a, b)]);
  }
  CHECK_THROWS_WITH(zeros({2}, DType{77}), mentions("unknown dtype"));
  CHECK_THROWS_WITH(with_floating_type(i64, []<class T>() {}), mentions("f32 or f64"));
}
