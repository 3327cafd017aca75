#pragma once

#include <tapegrad/nn/module.hpp>

#include <optional>

namespace tapegrad::nn {

struct EmbeddingOptions {
  std::optional<int64_t> padding_idx{};  ///< a row that starts as zeros and gets no gradient
};

/// A table of vectors: i64 [...] to [..., embedding_dim]. They start standard normal.
class Embedding : public Layer {
 public:
  Embedding(Integer num_embeddings, Integer embedding_dim, const EmbeddingOptions& options = {});

  Tensor forward(const Tensor& indices) const override;
  void visit(Visitor& v) override;

  Tensor weight;  ///< [num_embeddings, embedding_dim]

 private:
  std::optional<int64_t> padding_idx_;
};

}  // namespace tapegrad::nn
