#pragma once

// The few differences between tapegrad and LibTorch, so that one table of ops serves both.
// EITHER((ours), (theirs)) is for calls that they spell differently.

#include <map>
#include <string>
#include <vector>

namespace bench {
/// Only tapegrad waits for the disk when it saves, so the disk is left out.
inline constexpr const char* file_in_memory = "/dev/shm/tapegrad-benchmark";
}  // namespace bench

#ifdef WITH_LIBTORCH

#include <torch/torch.h>

#define EITHER(ours, theirs) theirs

namespace bench {
namespace lib = torch;
using torch::Tensor;
using Inference = torch::NoGradGuard;
using SparseMatrix = Tensor;
using DecoderLayer = torch::nn::TransformerDecoderLayer;
using torch::indexing::Ellipsis, torch::indexing::None, torch::indexing::Slice;

template <class T>
Tensor make_tensor(const std::vector<T>& values, const std::vector<int64_t>& shape) {
  return torch::from_blob(const_cast<T*>(values.data()), shape, c10::CppTypeToScalarType<T>::value)
      .clone();
}
inline Tensor trainable(const Tensor& x) { return x.detach().requires_grad_(); }
inline double mean_magnitude(const Tensor& x) {
  return x.to(torch::kF64).abs().mean().item<double>();
}

inline void overwrite(const Tensor& x, const Tensor& values) { x.copy_(values.view_as(x)); }

inline SparseMatrix make_sparse(const Tensor& indices, const Tensor& values,
                                const std::vector<int64_t>& shape) {
  return torch::sparse_coo_tensor(indices, values, shape).to_sparse_csr();
}
inline DecoderLayer make_decoder_layer(int64_t width, int64_t heads) {
  return DecoderLayer(torch::nn::TransformerDecoderLayerOptions(width, heads)
                          .dim_feedforward(4 * width)
                          .dropout(0));
}
inline std::map<std::string, Tensor> weights_by_name(const DecoderLayer& layer) {
  const auto pairs = layer->named_parameters().pairs();
  return {pairs.begin(), pairs.end()};
}

template <class Function>
std::vector<Tensor> gradients(const Function& f, const std::vector<Tensor>& inputs,
                              const Tensor& upstream) {
  return torch::autograd::grad({f()}, inputs, {upstream}, false, false, true);
}

inline Tensor sum_of_shuffled_batches(const Tensor& samples) {
  namespace data = torch::data;
  const auto loader = data::make_data_loader(
      data::datasets::TensorDataset(samples).map(data::transforms::Stack<data::TensorExample>()),
      64);
  Tensor total = torch::zeros({});
  for (const auto& batch : *loader) total = total + sum(batch.data);
  return total;
}

inline Tensor saved_and_loaded(const Tensor& x) {
  torch::save(x, file_in_memory);
  Tensor loaded;
  torch::load(loaded, file_in_memory);
  return loaded;
}
}  // namespace bench

#else

#include <tapegrad/tapegrad.hpp>

#define EITHER(ours, theirs) ours

namespace bench {
namespace lib = tapegrad;
using tapegrad::Tensor;
using Inference = tapegrad::NoGrad;
using tapegrad::SparseMatrix;
using DecoderLayer = tapegrad::nn::TransformerDecoderLayer;
using tapegrad::Ellipsis, tapegrad::None, tapegrad::Slice;

template <class T>
Tensor make_tensor(const std::vector<T>& values, const std::vector<int64_t>& shape) {
  return reshape(tapegrad::tensor(values), shape);
}
inline Tensor trainable(const Tensor& x) { return x; }
inline double mean_magnitude(const Tensor& x) {
  return mean(abs(to(x, tapegrad::DType::f64))).item<double>();
}

inline void overwrite(const Tensor& x, const Tensor& values) {
  assign(x, reshape(values, x.shape()));
}

inline SparseMatrix make_sparse(const Tensor& indices, const Tensor& values,
                                const std::vector<int64_t>& shape) {
  return sparse_coo_tensor(indices, values, shape);
}
inline DecoderLayer make_decoder_layer(int64_t width, int64_t heads) {
  return {width, heads, {.dim_feedforward = 4 * width, .dropout = 0}};
}
inline std::map<std::string, Tensor> weights_by_name(DecoderLayer& layer) {
  std::map<std::string, Tensor> weights;
  for (const auto& [name, weight] : layer.parameters()) weights[name] = weight;
  return weights;
}

template <class Function>
std::vector<Tensor> gradients(const Function& f, const std::vector<Tensor>& inputs,
                              const Tensor& upstream) {
  tapegrad::Tape tape;
  for (const Tensor& x : inputs) tape.watch(x);
  const tapegrad::Gradients found = tape.gradients(f(), upstream);
  std::vector<Tensor> result;
  result.reserve(inputs.size());
  for (const Tensor& x : inputs) result.push_back(found.contains(x) ? found[x] : Tensor());
  return result;
}

inline Tensor sum_of_shuffled_batches(const Tensor& samples) {
  tapegrad::data::DataLoader loader({samples, select(samples, 1, 0)}, {.shuffle = true});
  Tensor total = tapegrad::zeros({});
  for (const auto& batch : loader) total = total + sum(batch.inputs);
  return total;
}

inline Tensor saved_and_loaded(const Tensor& x) {
  tapegrad::save_safetensors({{{"x", x}}}, file_in_memory);
  return tapegrad::load_safetensors(file_in_memory).tensors[0].tensor;
}
}  // namespace bench

#endif
