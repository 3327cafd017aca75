#include <tapegrad/data.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/images.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include <cmath>
#include <numeric>
#include <thread>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::data;
using namespace tapegrad::testing;

namespace {

using Numbers = std::vector<int64_t>;

Tensor random_pixels(const Shape& shape) {
  return kernels::cast(randint(0, 256, shape, RandomStream(1)), DType::u8);
}

// Each sample's target is its own number.
Dataset numbered_images(int64_t count) { return {random_pixels({count, 1, 6, 7}), arange(count)}; }

std::vector<Batch> one_epoch(DataLoader& loader) {
  std::vector<Batch> batches;
  for (const Batch& batch : loader) batches.push_back(batch);
  return batches;
}

Numbers order_of_epoch(DataLoader& loader) {
  Numbers order;
  for (const auto& [inputs, targets] : loader) {
    for (const int64_t target : targets.to_vector<int64_t>()) order.push_back(target);
  }
  return order;
}

void check_same_batches(std::span<const Batch> actual, std::span<const Batch> expected) {
  REQUIRE(actual.size() == expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    check_equal(actual[i].inputs, expected[i].inputs);
    check_equal(actual[i].targets, expected[i].targets);
  }
}

double cubic_b_spline(double distance) {
  const double far = std::max(2 - std::abs(distance), 0.0), near = std::max(far - 1, 0.0);
  return (far * far * far - 4 * near * near * near) / 6;
}

// `warp_images` for one image, straight from its definition.
Tensor warped_by_definition(const Tensor& image, const Tensor& offsets, double scale) {
  const int64_t height = image.size(2), width = image.size(3), points = offsets.size(3);
  const auto pixels = image.to_vector<double>(), grid = offsets.to_vector<double>();
  const auto tent = [](double distance) { return std::max(1 - std::abs(distance), 0.0); };
  std::vector<double> result(pixels.size());
  for (int64_t out = 0; out < std::ssize(result); ++out) {
    const int64_t plane = out - out % (height * width);
    const double y = out / width % height, x = out % width;
    double from_x = x, from_y = y;
    for (int64_t k = 0; k < points * points; ++k) {
      const int64_t row = k / points;
      const double weight = cubic_b_spline(y * (points - 3) / (height - 1) + 1 - row) *
                            cubic_b_spline(x * (points - 3) / (width - 1) + 1 - k % points);
      from_x += weight * grid[k];
      from_y += weight * grid[points * points + k];
    }
    for (int64_t k = 0; k < height * width; ++k) {
      const int64_t row = k / width;
      result[out] += scale * pixels[plane + k] * tent(from_y - row) * tent(from_x - k % width);
    }
  }
  return kernels::reshape(tensor(result), image.shape());
}

// Two channels that hold each pixel's x and y, so that a distorted copy shows where it was read.
std::vector<float> places_read(const Augmentation& augmentation, int count, int side) {
  std::vector<float> ramps(2 * side * side);
  for (int i = 0; i < side * side; ++i) {
    ramps[i] = i % side;
    const auto row = i / side;
    ramps[side * side + i] = row;
  }
  const Tensor images =
      kernels::expand(from_blob(ramps.data(), {1, 2, side, side}), {count, -1, -1, -1});
  return augment(images, augmentation, RandomStream(3)).to_vector<float>();
}

}  // namespace

TEST_CASE("batches hold the chosen samples, with bytes scaled to 0..1") {
  const Tensor pixels = kernels::reshape(arange(0, 3 * 85, 1, DType::u8), {3, 85});
  const Dataset samples(pixels, tensor({7, 8, 9}));
  for_each_instruction_set([&] {
    const Batch batch = samples.batch(Numbers{2, 2});
    CHECK(batch.inputs.dtype() == DType::f32);
    check_close(kernels::select(batch.inputs, 0, 1), linspace(170. / 255, 254. / 255, 85), 1e-7);
    check_equal(batch.targets, tensor({9, 9}));
    CHECK(Dataset(full({1, 40}, 255, DType::u8), zeros({1})).all().inputs.to_vector<float>() ==
          std::vector<float>(40, 1));
  });
  CHECK(samples.stored(Numbers{0}).inputs.dtype() == DType::u8);
  check_equal(samples.subset({2, 0}).subset({1}).targets(), tensor({7}));
  CHECK_THROWS_WITH(samples.batch(Numbers{3}), mentions("no sample 3 among 3"));
  CHECK_THROWS_WITH(Dataset(zeros({3, 2}), zeros({4})), mentions("[3, 2] and targets [4]"));

  const Tensor transposed = kernels::transpose(tensor({{1., 2.}, {3., 4.}}), 0, 1);
  check_equal(Dataset(transposed, transposed).all().targets, tensor({{1., 3.}, {2., 4.}}));
}

TEST_CASE("classes are renumbered by name") {
  const Dataset samples(zeros({3, 1}), tensor({0, 1, 0}), {"3", "7"});
  check_equal(samples.with_classes({"7", "5", "3"}).targets(), tensor({2, 0, 2}));
  CHECK_THROWS_WITH(samples.with_classes({"3"}), mentions("\"7\""));
}

TEST_CASE("a split is stratified, seeded and complete") {
  Numbers classes(100, 0);
  std::fill_n(classes.begin(), 30, 1);
  classes.push_back(2);
  const Dataset samples(arange(101), tensor(classes));
  const Splits parts = split(samples, 0.2, 5);
  const Numbers held = parts.test.targets().to_vector<int64_t>();
  CHECK(std::ranges::count(held, 0) == 14);
  CHECK(std::ranges::count(held, 1) == 6);
  CHECK(std::ranges::count(held, 2) == 0);

  const Numbers test = parts.test.all().inputs.to_vector<int64_t>();
  Numbers both;
  std::ranges::merge(parts.train.all().inputs.to_vector<int64_t>(), test, std::back_inserter(both));
  check_equal(tensor(both), arange(101));
  CHECK(split(samples, 0.2, 5).test.all().inputs.to_vector<int64_t>() == test);
  CHECK(split(samples, 0.2, 6).test.all().inputs.to_vector<int64_t>() != test);
  CHECK(split(Dataset(zeros({10, 2}), rand({10})), 0.3).test.size() == 3);
  CHECK_THROWS_WITH(split(samples.first(1), 0.5), mentions("too few"));
}

TEST_CASE("each loop over a loader is a new epoch of every sample") {
  DataLoader loader(numbered_images(23), {.batch_size = 5, .shuffle = true, .seed = 1});
  CHECK(loader.size() == 5);
  Numbers first = order_of_epoch(loader);
  CHECK(first != order_of_epoch(loader));
  std::ranges::sort(first);
  check_equal(tensor(first), arange(23));
  CHECK(one_epoch(loader).back().inputs.shape() == Shape{3, 1, 6, 7});

  (void)loader.begin();  // a loop that is left early
  CHECK(loader.position() == LoaderPosition{1, 3, 5});
  CHECK(order_of_epoch(loader).size() == 23);

  const RandomState before = random_state();
  DataLoader in_order(numbered_images(23), {.batch_size = 5, .drop_last = true});
  check_equal(tensor(order_of_epoch(in_order)), arange(20));
  CHECK(random_state() == before);
  CHECK_THROWS_WITH(DataLoader(numbered_images(3), {.batch_size = 0}), mentions("batch_size"));
  CHECK_THROWS_WITH(DataLoader(Dataset()), mentions("no samples"));
}

TEST_CASE("a loader's position decides its batches, whatever the threads") {
  const Dataset samples = numbered_images(1300);
  LoaderOptions options{.batch_size = 600, .shuffle = true, .augment = Augmentation{.elastic = 1}};
  const ForcedSharing sharing;
  DataLoader original(samples, options);
  one_epoch(original);
  const LoaderPosition start = original.position();
  const std::vector<Batch> second = one_epoch(original), third = one_epoch(original);

  options.workers = GENERATE(0, 2);
  with_threads(1, [&] {
    DataLoader resumed(samples, options);
    resumed.seek({start.seed, start.epoch, 600});
    check_same_batches(one_epoch(resumed), std::span(second).subspan(1));
    check_same_batches(one_epoch(resumed), third);
    return Tensor();
  });
  CHECK_THROWS_WITH(original.seek({0, 0, 1300}), mentions("1300 samples"));
}

TEST_CASE("a user's data set is read on demand, also in the background") {
  const std::thread::id caller = std::this_thread::get_id();
  const Dataset endless = Dataset::from_samples(int64_t{1} << 40, [&](int64_t i) {
    if (i == 9) throw std::runtime_error("disk on fire");
    return Sample{full({2}, std::this_thread::get_id() == caller), tensor(i)};
  });
  DataLoader loader(endless, {.batch_size = 4, .workers = 2});
  auto batch = loader.begin();
  check_equal(batch->inputs, full({4, 2}, false));
  check_equal((++batch)->targets, tensor({4, 5, 6, 7}));
  CHECK_THROWS_WITH(++batch, "disk on fire");
  CHECK(endless.input_shape() == Shape{2});
  check_equal(endless.subset({20, 3}).targets(), tensor({20, 3}));

  const auto ragged = [](int64_t i) { return Sample{zeros({i + 1}), tensor(0)}; };
  CHECK_THROWS_WITH(Dataset::from_samples(2, ragged).all(), mentions("sample 1's input"));
}

TEST_CASE("warp_images follows its definition") {
  const int points = GENERATE(4, 6);
  const Tensor bytes = random_pixels({1, 2, 9, 21});
  const Tensor offsets = kernels::cast(randint(-9, 10, {1, 2, points, points}), DType::f32);
  const Tensor expected = warped_by_definition(bytes, offsets, 1. / 255);
  const Tensor floats = Dataset(bytes, zeros({1})).all().inputs;
  for_each_instruction_set([&] {
    check_close(kernels::warp_images(bytes, offsets), expected, 2e-5);
    check_close(kernels::warp_images(floats, offsets), expected, 2e-5);
    for (const float wild : {NAN, INFINITY, -1e30f})
      check_equal(kernels::warp_images(bytes, full(offsets.shape(), wild)), zeros(bytes.shape()));
  });
}

TEST_CASE("augmentation distorts by the stated amounts") {
  constexpr int count = 400, side = 21, area = side * side, centre = area / 2;
  const Augmentation none{.rotation = 0, .scale = 0, .shift = 0, .shear = 0};
  const Tensor images = rand({3, 5, 8});
  check_equal(augment(images, none), images);

  Augmentation turning = none, bending = none, flipping = none;
  turning.rotation = 30;
  bending.elastic = 1.5;
  flipping.flip = true;
  const auto turned = places_read(turning, count, side), bent = places_read(bending, count, side),
             flipped = places_read(flipping, count, side);
  double widest_angle = 0, worst_length = 0, squared_offsets = 0;
  int mirrored = 0;
  for (int at = centre; at < count * 2 * area; at += 2 * area) {
    const double x = turned[at + 5] - 10, y = turned[at + 5 + area] - 10;
    widest_angle = std::max(widest_angle, std::abs(std::atan2(y, x)) * 180 / M_PI);
    worst_length = std::max(worst_length, std::abs(std::hypot(x, y) - 5));
    squared_offsets += std::pow(bent[at] - 10, 2) + std::pow(bent[at + area] - 10, 2);
    mirrored += std::abs(flipped[at + 5] - 5) < 1e-3;
  }
  CHECK(widest_angle == Approx(29.5).margin(0.5));
  CHECK(worst_length < 1e-4);
  CHECK(std::sqrt(squared_offsets / (2 * count)) == Approx(1.5).epsilon(0.1));
  CHECK(mirrored == Approx(count / 2).margin(30));
  CHECK_THROWS_WITH(augment(images, {.scale = 2}), mentions("scale"));
}
