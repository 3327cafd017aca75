#include <tapegrad/tapegrad.hpp>

#include "data/samples.hpp"

using namespace tapegrad;
using namespace tapegrad::data;
using namespace tapegrad::testing;

namespace {

Tensor torchvision(const std::string& name) {
  static const TensorFile file = load_safetensors(test_file("reference/transforms.safetensors"));
  return *file.find(name);
}

/// Red is a pixel's row, and green its column.
Tensor coordinates(int height, int width) {
  const Tensor blue = zeros({height, width}, DType::i64);
  return to(stack({unsqueeze(arange(height), 1) + blue, arange(width) + blue, blue}), DType::u8);
}

/// The top, left, height and width of a crop of `coordinates` that was enlarged.
Tensor box_of(const Tensor& crop) {
  const auto at = [&](int channel, int corner) {
    return crop[channel][corner][corner].item<int>();
  };
  return tensor({at(0, 0), at(1, 0), at(0, -1) - at(0, 0) + 1, at(1, -1) - at(1, 0) + 1});
}

}  // namespace

TEST_CASE("resizing, centre crops and normalising are torchvision's") {
  const Tensor image = torchvision("image");
  for (const int size : {4, 15}) {
    for (const auto& [name, mode] :
         {std::pair("bilinear", Resampling::bilinear), {"bicubic", Resampling::bicubic}}) {
      const Tensor ours = to(resize_shorter_side(image, size, mode), DType::f32);
      const Tensor unrounded = torchvision(fmt::format("{} {}", name, size));
      REQUIRE(ours.shape() == unrounded.shape());
      check_close(ours - unrounded, zeros_like(ours), 0.501);
    }
  }
  for (const Size2d size : {Size2d{4, 5}, {6, 7}, {14, 3}, {12, 21}}) {
    check_equal(center_crop(image, size),
                torchvision(fmt::format("crop {} {}", size.height, size.width)));
  }
  check_close(data::normalize(image, {0.5, 0.4, 0.3}, {0.2, 0.3, 0.4}), torchvision("normalized"),
              1e-6);
  CHECK_THROWS_WITH(data::normalize(to_grey(image), {0.5, 0.4, 0.3}, {1}), mentions("1 channels"));
  CHECK_THROWS_WITH(data::normalize(image, {0.5}, {0}), mentions("positive"));
  check_equal(random_horizontal_flip(image, 1), flip(image, {2}));
  check_equal(random_horizontal_flip(image, 0), image);
}

TEST_CASE("random crops are drawn as torchvision draws them") {
  const Tensor image = coordinates(40, 60);
  constexpr int draws = 600;  // each mean then has a standard error below 0.5
  Tensor total = zeros({4});
  for (int i = 0; i < draws; ++i)
    total = total + box_of(random_resized_crop(image, {40, 60}, {}, RandomStream(i)));
  check_close(total / draws - torchvision("mean box"), zeros({4}), 1.5);

  // Where no crop of the allowed shapes fits, it takes the middle.
  check_equal(box_of(random_resized_crop(coordinates(6, 200), 16, {.scale = {0.9, 1}})),
              tensor({0, 96, 6, 8}));
  CHECK_THROWS_WITH(random_resized_crop(image, 8, {.scale = {1, 0.5}}), mentions("scale"));
}

TEST_CASE("class folders are read on demand, in colour and at their own size") {
  const TemporaryFolder folder;
  put_file(folder / "train/cat/a.png", encode_png(coordinates(4, 6)));
  put_file(folder / "train/dog/b.png", encode_png(full({1, 5, 3}, 51, DType::u8)));
  put_file(folder / "train/dog/c.png", "not an image");
  put_file(folder / "val/dog/d.png", encode_png(coordinates(2, 2)));
  const Splits parts = load_image_folders(folder.path());
  check_equal(parts.train.stored(std::array{int64_t{0}}).inputs[0], coordinates(4, 6));
  check_equal(parts.test.all().targets, tensor({1}));
  check_equal(parts.test.targets(), tensor({1}));
  CHECK_THROWS_WITH(parts.train.first(2).all(), mentions("`map`"));

  const Dataset crops = parts.train.map_inputs([](const Tensor& x) { return center_crop(x, 2); });
  check_close(crops.subset({1}).all().inputs, full({1, 3, 2, 2}, 0.2), 1e-7);
  CHECK_THROWS_WITH(crops.all(), mentions("c.png"));
  // Splitting reads no image, or it would meet the damaged one.
  check_equal(data::split(crops, 0.4).test.targets(), tensor({1}));
  CHECK(load_image_folders(folder / "train", {.test_fraction = 0.4}).test_held_out);
}
