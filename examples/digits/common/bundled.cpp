#include "common/bundled.hpp"

#include <tapegrad/autograd.hpp>
#include <tapegrad/data/idx.hpp>

// Has the assembler put a file between the symbols `name` and `name_end`.
#define EMBED(name, file)                                                               \
  asm(".pushsection .rodata\n" #name ": .incbin \"" SAMPLE_FOLDER "/" file "\"\n" #name \
      "_end:\n.popsection");                                                            \
  extern "C" __attribute__((visibility("hidden"))) const char name[], name##_end[]

EMBED(train_images, "train-images-idx3-ubyte.gz");
EMBED(train_labels, "train-labels-idx1-ubyte.gz");
EMBED(test_images, "t10k-images-idx3-ubyte.gz");
EMBED(test_labels, "t10k-labels-idx1-ubyte.gz");

namespace digits {
namespace {

using namespace tapegrad;

data::Dataset unpack(std::string_view images, std::string_view labels) {
  return {unsqueeze(data::parse_idx(images), 1),
          to(data::parse_idx(labels), DType::i64),
          {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"}};
}

}  // namespace

data::Splits bundled_digits() {
  return {.train = unpack({train_images, train_images_end}, {train_labels, train_labels_end}),
          .test = unpack({test_images, test_images_end}, {test_labels, test_labels_end})};
}

}  // namespace digits
