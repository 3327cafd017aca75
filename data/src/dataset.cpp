#include <tapegrad/data/dataset.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/images.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/lineage.hpp>
#include <tapegrad/tensor/print.hpp>

#include <unordered_map>

#include "stack.hpp"

namespace tapegrad::data {
namespace {

constexpr std::string_view op = "Dataset";

int64_t count_samples(const Batch& batch) {
  if (!batch.inputs.defined() || !batch.targets.defined())
    fail(op, "inputs and targets must both be given");
  if (batch.inputs.dim() == 0 || batch.targets.dim() == 0 ||
      batch.inputs.size(0) != batch.targets.size(0)) {
    fail(op, "inputs {} and targets {} must have one entry for each sample along their first axis",
         batch.inputs.shape(), batch.targets.shape());
  }
  return batch.inputs.size(0);
}

// Batches are copied out of it by kernels, which no gradient passes.
Tensor packed_constant(const Tensor& x) {
  using Role = detail::Identity::Role;
  const detail::Identity& identity = x.identity();
  const bool is_watched = identity.watch_id != 0 || identity.origins != nullptr;
  if (!detail::context.gives_constants() &&
      (identity.role == Role::parameter || identity.role == Role::derived ||
       (is_watched && detail::context.has_active_tape))) {
    fail(op,
         "no gradient flows through a data set, but its tensor {} is tracked, or was computed from "
         "a parameter. Give it detach(x), or compute x under NoGrad; to train x, take each batch "
         "with x[indices] while the tape is open",
         x.shape());
  }
  return kernels::contiguous(x);
}

Batch stack_samples(const std::function<Sample(int64_t)>& read, Dataset::Indices indices) {
  Batch batch;
  for (int64_t place = 0; place < std::ssize(indices); ++place) {
    const Sample sample = read(indices[place]);
    if (!sample.input.defined() || !sample.target.defined())
      fail(op, "sample {} lacks its input or its target", indices[place]);
    if (place == 0) {
      batch = {stack_for(std::ssize(indices), sample.input),
               stack_for(std::ssize(indices), sample.target)};
    }
    const std::string name = fmt::format("sample {}", indices[place]);
    put_in_stack(batch.inputs, place, sample.input, name + "'s input");
    put_in_stack(batch.targets, place, sample.target, name + "'s target");
    batch = {detail::computed_from(sample.input, std::move(batch.inputs)),
             detail::computed_from(sample.target, std::move(batch.targets))};
  }
  return batch;
}

std::vector<int64_t> places_among(const ClassNames& names, const ClassNames& all) {
  std::unordered_map<std::string_view, int64_t> place_of;
  for (int64_t place = 0; place < std::ssize(all); ++place) place_of.emplace(all[place], place);
  std::vector<int64_t> places;
  for (const std::string& name : names) {
    const auto found = place_of.find(name);
    if (found == place_of.end())
      fail("with_classes", "class \"{}\" is not among the {} known classes", name, all.size());
    places.push_back(found->second);
  }
  return places;
}

Tensor renumbered(const Tensor& targets, const std::vector<int64_t>& places) {
  std::vector<int64_t> numbers = targets.to_vector<int64_t>();
  for (int64_t& number : numbers) {
    if (number < 0 || number >= std::ssize(places))
      fail("with_classes", "target {} has no name: the set names {} classes", number,
           places.size());
    number = places[number];
  }
  return kernels::reshape(tensor(numbers), targets.shape());
}

}  // namespace

Dataset::Dataset(const Tensor& inputs, const Tensor& targets, ClassNames class_names,
                 InputFormat input_format)
    : size_(count_samples({inputs, targets})),
      whole_{packed_constant(inputs), packed_constant(targets)},
      class_names_(std::move(class_names)),
      input_format_(std::move(input_format)) {}

Dataset Dataset::from_samples(Integer size, std::function<Sample(int64_t)> read,
                              ClassNames class_names) {
  if (!read) fail(op, "the function that reads a sample is empty");
  return from_batches(
      size, [read = std::move(read)](Indices indices) { return stack_samples(read, indices); },
      std::move(class_names));
}

Dataset Dataset::from_batches(Integer size, std::function<Batch(Indices)> read,
                              ClassNames class_names) {
  if (size < 0) fail(op, "the size must not be negative, but is {}", int64_t{size});
  if (!read) fail(op, "the function that reads a batch is empty");
  Dataset dataset;
  dataset.size_ = size;
  dataset.read_ = std::make_shared<const std::function<Batch(Indices)>>(std::move(read));
  dataset.class_names_ = std::move(class_names);
  return dataset;
}

Shape Dataset::input_shape() const {
  Shape shape = (whole_.inputs.defined() ? whole_ : first(1).all()).inputs.shape();
  shape.erase(0);
  return shape;
}

std::vector<int64_t> Dataset::rows_of(Indices indices) const {
  std::vector<int64_t> rows(indices.begin(), indices.end());
  for (int64_t& row : rows) {
    if (row < 0 || row >= size_) fail(op, "there is no sample {} among {}", row, size_);
    if (rows_) row = (*rows_)[row];
  }
  return rows;
}

Batch Dataset::stored(Indices indices) const {
  if (indices.empty()) fail(op, "there are no samples to make a batch of");
  const std::vector<int64_t> rows = rows_of(indices);
  if (!read_)
    return {kernels::take_rows(whole_.inputs, rows), kernels::take_rows(whole_.targets, rows)};
  Batch batch = (*read_)(rows);
  if (const int64_t count = count_samples(batch); count != std::ssize(rows))
    fail(op, "{} samples were asked for, but the source gave {}", rows.size(), count);
  return batch;
}

Batch Dataset::batch(Indices indices) const {
  if (!read_ && !indices.empty() && !empty() && whole_.inputs.dtype() == DType::u8) {
    const std::vector<int64_t> rows = rows_of(indices);
    return {kernels::take_pixels(whole_.inputs, rows), kernels::take_rows(whole_.targets, rows)};
  }
  Batch batch = stored(indices);
  if (batch.inputs.dtype() == DType::u8)
    batch.inputs = kernels::take_pixels(batch.inputs, index_range(0, std::ssize(indices)));
  return batch;
}

Batch Dataset::all() const { return batch(index_range(0, size_)); }

Tensor Dataset::targets() const {
  if (empty()) return zeros({0}, DType::i64);
  if (!read_) return kernels::take_rows(whole_.targets, rows_of(index_range(0, size_)));
  constexpr int64_t samples_at_once = 64;
  Tensor targets;
  for (int64_t first = 0; first < size_; first += samples_at_once) {
    const int64_t end = std::min(size_, first + samples_at_once);
    const Tensor part = stored(index_range(first, end)).targets;
    if (first == 0) targets = stack_for(size_, kernels::select(part, 0, 0));
    kernels::copy_into(kernels::slice(targets, 0, first, end), part);
  }
  return targets;
}

Dataset Dataset::subset(std::vector<int64_t> indices) const {
  indices = rows_of(indices);
  Dataset part = *this;
  part.size_ = std::ssize(indices);
  part.rows_ = std::make_shared<const std::vector<int64_t>>(std::move(indices));
  return part;
}

Dataset Dataset::first(Integer count) const {
  if (count < 0) fail(op, "cannot take the first {} samples", int64_t{count});
  return subset(index_range(0, std::min<int64_t>(count, size_)));
}

Dataset Dataset::with_classes(ClassNames names) const {
  if (names == class_names_) return *this;
  const std::vector<int64_t> places = places_among(class_names_, names);
  Dataset result = *this;
  result.class_names_ = std::move(names);
  if (read_) {
    result.read_ =
        std::make_shared<const std::function<Batch(Indices)>>([read = read_, places](Indices rows) {
          const Batch batch = (*read)(rows);
          return Batch{batch.inputs, renumbered(batch.targets, places)};
        });
  } else if (whole_.targets.defined()) {
    result.whole_.targets = renumbered(whole_.targets, places);
  }
  return result;
}

}  // namespace tapegrad::data
