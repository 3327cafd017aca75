#include <tapegrad/autograd/ops/embedding.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/nn/embedding.hpp>
#include <tapegrad/tensor/random.hpp>

namespace tapegrad::nn {

Embedding::Embedding(Integer num_embeddings, Integer embedding_dim, const EmbeddingOptions& options)
    : padding_idx_(options.padding_idx) {
  const Tensor rows = randn({num_embeddings, embedding_dim});
  if (padding_idx_) {
    const int64_t count = num_embeddings;
    if (*padding_idx_ < -count || *padding_idx_ >= count)
      fail("Embedding", "padding_idx {} is out of range for {} rows", *padding_idx_, count);
    assign(select(rows, 0, *padding_idx_), 0);
  }
  weight = parameter(rows);
}

Tensor Embedding::forward(const Tensor& indices) const {
  return embedding(indices, weight, padding_idx_);
}

void Embedding::visit(Visitor& v) { v("weight", weight); }

}  // namespace tapegrad::nn
