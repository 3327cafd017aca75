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
  if (!batch.inputs.defined()) fail(op, "the inputs must be given");
  const auto check = [&](std::string_view name, const Tensor& x) {
    if (batch.inputs.dim() > 0 && x.dim() > 0 && x.size(0) == batch.inputs.size(0)) return;
    fail(op, "inputs {} and {} {} must have one entry for each sample along their first axis",
         batch.inputs.shape(), name, x.shape());
  };
  if (batch.targets.defined()) check("targets", batch.targets);
  for (const auto& [name, extra] : batch.extras) {
    if (!extra.defined()) fail(op, "the extra \"{}\" is undefined", name);
    if (&batch[name] != &extra) fail(op, "two extras are named \"{}\"", name);
    check(name, extra);
  }
  if (batch.inputs.dim() == 0) fail(op, "the inputs need a first axis that counts the samples");
  return batch.inputs.size(0);
}

/// `batch`, with `change` applied to each tensor that it has.
template <class Change>
Batch changed(Batch batch, const Change& change) {
  if (batch.inputs.defined()) batch.inputs = change(batch.inputs);
  if (batch.targets.defined()) batch.targets = change(batch.targets);
  for (NamedTensor& extra : batch.extras) extra.tensor = change(extra.tensor);
  return batch;
}

Batch rows_in(const Batch& whole, Dataset::Indices rows) {
  return changed(whole, [&](const Tensor& x) { return kernels::take_rows(x, rows); });
}

/// While it lives, the random numbers of this thread come from `stream`.
class SampleRandomness final : detail::RandomSource {
 public:
  explicit SampleRandomness(RandomStream stream) : stream_(stream) {}
  RandomStream next() override { return stream_.fork(drawn_++); }

 private:
  RandomStream stream_;
  uint64_t drawn_ = 0;
  detail::ScopedValue<detail::RandomSource*> source_{detail::context.random, this};
  detail::ScopedValue<const BatchShard*> no_shard_{detail::context.settings.shard, nullptr};
};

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

void put_in_batch(Batch& batch, int64_t place, const Sample& sample, int64_t index) {
  const auto put = [&](Tensor& stack, const Tensor& item, std::string_view part) {
    if (stack.defined() != item.defined())
      fail(op, "sample {} and the others of its batch do not all have their {}", index, part);
    if (!item.defined()) return;
    put_in_stack(stack, place, item, fmt::format("sample {}'s {}", index, part));
    stack = detail::computed_from(item, std::move(stack));
  };
  put(batch.inputs, sample.input, "input");
  put(batch.targets, sample.target, "target");
  if (sample.extras.size() != batch.extras.size()) {
    fail(op, "sample {} has {} extras, but others have {}", index, sample.extras.size(),
         batch.extras.size());
  }
  for (auto& [name, stack] : batch.extras) put(stack, sample[name], name);
}

Batch stack_samples(const std::function<Sample(int64_t)>& read, Dataset::Indices indices,
                    std::span<const RandomStream> streams) {
  Batch batch;
  for (int64_t place = 0; place < std::ssize(indices); ++place) {
    SampleRandomness randomness(streams[place]);
    const Sample sample = read(indices[place]);
    if (!sample.input.defined()) fail(op, "sample {} lacks its input", indices[place]);
    if (place == 0) {
      batch = changed({sample.input, sample.target, sample.extras},
                      [&](const Tensor& x) { return stack_for(std::ssize(indices), x); });
    }
    put_in_batch(batch, place, sample, indices[place]);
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
  if (!targets.defined()) return {};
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
                 InputFormat input_format) {
  if (!inputs.defined() || !targets.defined()) fail(op, "inputs and targets must both be given");
  *this = from_tensors({inputs, targets}, std::move(class_names));
  input_format_ = std::move(input_format);
}

Dataset Dataset::from_tensors(const Batch& all, ClassNames class_names) {
  Dataset dataset;
  dataset.size_ = count_samples(all);
  dataset.whole_ = changed(all, packed_constant);
  dataset.class_names_ = std::move(class_names);
  return dataset;
}

Dataset Dataset::from_samples(Integer size, std::function<Sample(int64_t)> read,
                              ClassNames class_names) {
  if (!read) fail(op, "the function that reads a sample is empty");
  return from_source(size, std::bind_front(stack_samples, std::move(read)), std::move(class_names));
}

Dataset Dataset::from_batches(Integer size, std::function<Batch(Indices)> read,
                              ClassNames class_names) {
  if (!read) fail(op, "the function that reads a batch is empty");
  const auto source = [read = std::move(read)](Indices rows, auto streams) {
    SampleRandomness randomness(streams[0]);
    return read(rows);
  };
  return from_source(size, source, std::move(class_names));
}

Dataset Dataset::from_source(int64_t size, Source read, ClassNames class_names) {
  if (size < 0) fail(op, "the size must not be negative, but is {}", size);
  Dataset dataset;
  dataset.size_ = size;
  dataset.read_ = std::make_shared<const Source>(std::move(read));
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

Batch Dataset::stored(Indices indices, RandomStream random) const {
  if (indices.empty()) fail(op, "there are no samples to make a batch of");
  const std::vector<int64_t> rows = rows_of(indices);
  if (!read_) return rows_in(whole_, rows);
  std::vector<RandomStream> streams;
  for (const int64_t index : indices) streams.push_back(random.fork(index));
  Batch batch = (*read_)(rows, streams);
  if (const int64_t count = count_samples(batch); count != std::ssize(rows))
    fail(op, "{} samples were asked for, but the source gave {}", rows.size(), count);
  return batch;
}

Batch Dataset::batch(Indices indices, RandomStream random) const {
  const auto has_pixels = [&](const Batch& batch) {
    return bytes_are_pixels_ && batch.inputs.defined() && batch.inputs.dtype() == DType::u8;
  };
  if (!indices.empty() && has_pixels(whole_)) {
    const std::vector<int64_t> rows = rows_of(indices);
    Batch batch = rows_in({.targets = whole_.targets, .extras = whole_.extras}, rows);
    batch.inputs = kernels::take_pixels(whole_.inputs, rows);
    return batch;
  }
  Batch batch = stored(indices, random);
  if (has_pixels(batch))
    batch.inputs = kernels::take_pixels(batch.inputs, index_range(0, std::ssize(indices)));
  return batch;
}

Batch Dataset::all() const { return batch(index_range(0, size_)); }

Tensor Dataset::targets() const {
  if (empty()) return zeros({0}, DType::i64);
  if (whole_.targets.defined())
    return kernels::take_rows(whole_.targets, rows_of(index_range(0, size_)));
  constexpr int64_t samples_at_once = 64;
  Tensor targets;
  for (int64_t first = 0; first < size_; first += samples_at_once) {
    const int64_t end = std::min(size_, first + samples_at_once);
    const Tensor part = stored(index_range(first, end)).targets;
    if (!part.defined()) return {};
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
  result.whole_.targets = renumbered(whole_.targets, places);
  if (!read_) return result;
  result.read_ = std::make_shared<const Source>([read = read_, places](Indices rows, auto streams) {
    Batch batch = (*read)(rows, streams);
    batch.targets = renumbered(batch.targets, places);
    return batch;
  });
  return result;
}

Dataset Dataset::with_raw_bytes() const {
  Dataset result = *this;
  result.bytes_are_pixels_ = false;
  return result;
}

Dataset Dataset::map(std::function<Sample(Sample)> transform) const {
  if (!transform) fail(op, "the function to map is empty");
  const auto read = [source = *this, transform = std::move(transform)](int64_t index) {
    const Batch one = changed(source.stored({&index, 1}, next_random_stream()),
                              [](const Tensor& x) { return kernels::select(x, 0, 0); });
    return transform({one.inputs, one.targets, one.extras});
  };
  Dataset result = from_samples(size_, read, class_names_);
  result.input_format_ = input_format_;
  result.bytes_are_pixels_ = bytes_are_pixels_;
  return result;
}

Dataset Dataset::map_inputs(std::function<Tensor(const Tensor&)> transform) const {
  if (!transform) fail(op, "the function to map is empty");
  Dataset result = map([transform = std::move(transform)](Sample sample) {
    sample.input = transform(sample.input);
    return sample;
  });
  if (whole_.targets.defined()) result.whole_.targets = targets();
  return result;
}

}  // namespace tapegrad::data
