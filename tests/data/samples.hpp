#pragma once

#include <tapegrad/data.hpp>
#include <tapegrad/tensor/files.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include "support/testing.hpp"

namespace tapegrad::testing {

inline void put_file(const std::filesystem::path& path, std::string_view contents) {
  create_directories(path.parent_path());
  write_file(path, contents);
}

inline void check_samples(const data::Dataset& samples, const Tensor& inputs, const Tensor& targets,
                          const data::ClassNames& classes) {
  const data::Batch all = samples.all();
  check_close(kernels::reshape(all.inputs, {samples.size(), -1}), inputs, 1e-7);
  check_equal(all.targets, targets);
  CHECK(samples.class_names() == classes);
}

}  // namespace tapegrad::testing
