#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/attention.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/threads.hpp>

#include "core/layout.hpp"
#include "cpu/sequence/attention_rows.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::kernels {
namespace {

using cpu::gemm;
using cpu::Matrix;

template <class T>
Matrix<const T> reading(const Matrix<T>& m) {
  return {m.data, m.rows, m.columns, m.row_stride};
}

template <class T>
void zero_rows_from(int64_t first, const Matrix<T>& m) {
  for (int64_t row = first; row < m.rows; ++row) std::fill_n(m.at(row, 0), m.columns, T{0});
}

Tensor with_packed_rows(const Tensor& x) { return x.strides().back() == 1 ? x : contiguous(x); }

Shape shape_of_scores(const Attention& a) {
  Shape shape = a.query.shape();
  shape.back() = a.key.size(-2);
  return shape;
}

// The mask in the shape of the scores. Only its rows are ever copied out in full.
Tensor expanded_mask(const Attention& a) {
  if (!a.mask.defined()) return {};
  const Shape rows = broadcast_shapes("attention", a.mask.shape(), {a.key.size(-2)});
  return expand(with_packed_rows(expand(a.mask, rows)), shape_of_scores(a));
}

// A tensor as one matrix with packed rows for each head of each sample.
template <class T>
class Heads {
 public:
  explicit Heads(const Tensor& x) {
    if (!x.defined()) return;
    tensor_ = with_packed_rows(x);
    const int axes = x.dim() - 2;
    first_ = {cpu::output<std::remove_const_t<T>>(tensor_), x.size(-2), x.size(-1),
              tensor_.strides()[axes]};
    loop_ = StridedLoop<1>(x.shape().subrange(0, axes), {tensor_.strides().subrange(0, axes)});
  }

  /// Without data if the tensor is undefined.
  Matrix<T> operator[](int64_t head) const {
    Matrix<T> matrix = first_;
    if (tensor_.defined() && tensor_.numel() != 0) matrix.data += loop_.offsets_at(head)[0];
    return matrix;
  }

 private:
  Tensor tensor_;
  Matrix<T> first_{nullptr, 0, 0, 0};
  StridedLoop<1> loop_;
};

// Some consecutive queries of one head, and the number of keys that any of them may see.
struct Block {
  template <class T>
  Matrix<T> queries_of(const Matrix<T>& m) const {
    return m.block(first, 0, rows, m.columns);
  }
  template <class T>
  Matrix<T> keys_of(const Matrix<T>& m) const {
    return m.block(0, 0, keys, m.columns);
  }
  template <class T>
  Matrix<T> scores_of(const Matrix<T>& m) const {
    return m.block(first, 0, rows, keys);
  }
  int64_t head, first, rows, keys;
};

template <class T>
class AttentionKernel {
 public:
  explicit AttentionKernel(const Attention& a)
      : a_(a),
        query_(a.query),
        key_(a.key),
        value_(a.value),
        mask_(expanded_mask(a)),
        queries_(a.query.size(-2)),
        keys_(a.key.size(-2)),
        // Smaller blocks skip more of what causality hides; larger ones multiply faster.
        block_rows_(a.is_causal && queries_ <= 256 ? 32 : 96) {}

  void forward(const Tensor& result) const {
    const Heads<T> outputs(result);
    for_each_head([&](int64_t head, const Workspace& work) {
      const Matrix<const T> value = value_[head];
      const Matrix<T> output = outputs[head];
      rows_.transpose(key_[head], work.transposed_key);
      for_each_block(head, [&](const Block& block) {
        const Matrix<T> weights = compute_weights(block, work);
        if (a_.dropout > 0) rows_.multiply(weights, cpu::input<T>(dropout_of(block)), weights);
        gemm({reading(weights), block.keys_of(value), block.queries_of(output)});
      });
    });
  }

  void backward(const Tensor& gradient, const AttentionGradients& into) const {
    const Heads<const T> g(gradient);
    const Heads<T> dq(into.query), dk(into.key), dv(into.value), ds(into.scores);
    for_each_head([&](int64_t head, const Workspace& work) {
      const HeadGradients gradients{g[head], dq[head], dk[head], dv[head], ds[head]};
      rows_.transpose(key_[head], work.transposed_key);
      rows_.transpose(value_[head], work.transposed_value);
      zero_rows_from(keys_seen_by(queries_), gradients.key);
      zero_rows_from(keys_seen_by(queries_), gradients.value);
      zero_rows_from(0, gradients.scores);
      for_each_block(head, [&](const Block& block) { backward_block(block, gradients, work); });
    });
  }

  void fill_dropout_mask(const Tensor& mask) const {
    const Heads<T> heads(mask);
    for_each_head([&](int64_t head, const Workspace& /*work*/) {
      for_each_block(head, [&](const Block& block) {
        const Matrix<T> ones = block.scores_of(heads[head]);
        rows_.multiply(ones, cpu::input<T>(dropout_of(block)), ones);
      });
    });
  }

 private:
  // One thread's memory. Each matrix has a column for each key.
  struct Workspace {
    Matrix<T> transposed_key, transposed_value, weights, gradients;
  };
  struct HeadGradients {
    Matrix<const T> output;
    Matrix<T> query, key, value, scores;
  };

  template <class Body>
  void for_each_head(const Body& body) const {
    const int64_t heads = a_.query.shape().subrange(0, a_.query.dim() - 2).numel();
    const int64_t depth = a_.query.size(-1), width = a_.value.size(-1);
    const int64_t cost = (queries_ + 8) * keys_ * (depth + width + 64) / 12 + 500;
    // An odd number of cache lines from row to row keeps a column out of a single cache set.
    constexpr int64_t line = cache_line / sizeof(T);
    const int64_t stride = (ceil_div(keys_, line) | 1) * line;
    parallel_for(heads, grain_for(cost), [&](int64_t begin, int64_t end) {
      const int64_t rows = depth + width + 2 * block_rows_;
      const Tensor memory = Tensor::uninitialized({rows, stride}, dtype_of<T>());
      const Matrix<T> all{cpu::output<T>(memory), rows, keys_, stride};
      const Workspace work{all.block(0, 0, depth, keys_), all.block(depth, 0, width, keys_),
                           all.block(depth + width, 0, block_rows_, keys_),
                           all.block(rows - block_rows_, 0, block_rows_, keys_)};
      for (int64_t head = begin; head < end; ++head) body(head, work);
    });
  }

  // The last block comes first: it sees the most keys, so it can set their gradients.
  template <class Body>
  void for_each_block(int64_t head, const Body& body) const {
    for (int64_t end = queries_; end > 0;) {
      const int64_t first = (end - 1) / block_rows_ * block_rows_;
      body(Block{head, first, end - first, keys_seen_by(end)});
      end = first;
    }
  }

  int64_t keys_seen_by(int64_t first_queries) const {
    return a_.is_causal || first_queries == 0 ? std::min(keys_, first_queries) : keys_;
  }

  Tensor dropout_of(const Block& block) const {
    return dropout_mask({block.rows, block.keys}, dtype_of<T>(), a_.dropout,
                        a_.stream.fork((a_.first_head + block.head) * queries_ + block.first));
  }

  // out = rows · transposed, for the keys that the block sees.
  static Matrix<T> against_keys(const Block& block, const Matrix<const T>& rows,
                                const Matrix<T>& transposed, const Matrix<T>& buffer) {
    const Matrix<T> out = buffer.block(0, 0, block.rows, block.keys);
    gemm({block.queries_of(rows), reading(transposed.block(0, 0, transposed.rows, block.keys)),
          out});
    return out;
  }

  Matrix<T> compute_weights(const Block& block, const Workspace& work) const {
    const Matrix<T> weights =
        against_keys(block, query_[block.head], work.transposed_key, work.weights);
    const Matrix<const T> mask = mask_[block.head];
    rows_.softmax({weights, mask.data != nullptr ? block.scores_of(mask) : mask,
                   keys_seen_by(block.first + 1), static_cast<T>(a_.scale)});
    return weights;
  }

  void backward_block(const Block& block, const HeadGradients& g, const Workspace& work) const {
    const Matrix<T> weights = compute_weights(block, work);
    const Matrix<T> gradients =
        against_keys(block, g.output, work.transposed_value, work.gradients);
    const Tensor kept = a_.dropout > 0 ? dropout_of(block) : Tensor();
    if (kept.defined()) rows_.multiply(gradients, cpu::input<T>(kept), gradients);
    if (g.scores.data != nullptr) {
      const Matrix<T> unscaled = block.scores_of(g.scores);
      for (int64_t row = 0; row < block.rows; ++row)
        std::copy_n(gradients.at(row, 0), block.keys, unscaled.at(row, 0));
      rows_.softmax_backward(weights, unscaled, 1);
    }
    rows_.softmax_backward(weights, gradients, static_cast<T>(a_.scale));
    if (kept.defined()) rows_.multiply(weights, cpu::input<T>(kept), weights);

    const bool adds = block.first + block.rows < queries_;
    gemm({reading(weights).transposed(), block.queries_of(g.output), block.keys_of(g.value),
          nullptr, adds});
    gemm({reading(gradients).transposed(), block.queries_of(query_[block.head]),
          block.keys_of(g.key), nullptr, adds});
    gemm({reading(gradients), block.keys_of(key_[block.head]), block.queries_of(g.query)});
  }

  const Attention& a_;
  const cpu::AttentionRows<T> rows_ = cpu::attention_rows<T>();
  const Heads<const T> query_, key_, value_, mask_;
  const int64_t queries_, keys_, block_rows_;
};

}  // namespace

Tensor uninitialized_rows_like(const Tensor& x, int64_t width) {
  Axes order = memory_order(x);
  std::stable_partition(order.begin(), order.end(),
                        [&](int64_t axis) { return axis + 1 < x.dim(); });
  Shape shape = x.shape();
  shape.back() = width;
  return Tensor::uninitialized(shape, dense_strides(shape, order), x.dtype());
}

Tensor attention(const Attention& attention) {
  Tensor result = uninitialized_rows_like(attention.query, attention.value.size(-1));
  with_floating_type(result.dtype(),
                     [&]<class T>() { AttentionKernel<T>(attention).forward(result); });
  return result;
}

void attention_backward(const Attention& attention, const Tensor& g,
                        const AttentionGradients& into) {
  with_floating_type(g.dtype(),
                     [&]<class T>() { AttentionKernel<T>(attention).backward(g, into); });
}

Tensor attention_dropout_mask(const Attention& attention) {
  Tensor mask = ones(shape_of_scores(attention), attention.query.dtype());
  with_floating_type(mask.dtype(),
                     [&]<class T>() { AttentionKernel<T>(attention).fill_dropout_mask(mask); });
  return mask;
}

}  // namespace tapegrad::kernels
