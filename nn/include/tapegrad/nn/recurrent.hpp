#pragma once

#include <tapegrad/autograd/ops/recurrent.hpp>
#include <tapegrad/nn/module.hpp>

// Inputs are [T, N, input_size], or [N, T, input_size] with `batch_first`, or [T, input_size]
// alone. Outputs are the same with directions·H features. Each tensor of a state is
// [layers·directions, N, H], without N for one sequence, and is zeros where it is left undefined.
// `lengths` is i64 [N]: past its length, a sequence's inputs are ignored and its outputs are 0.
namespace tapegrad::nn {

struct RecurrentOptions {
  int64_t num_layers = 1;
  bool bias = true;
  bool batch_first = false;
  double dropout = 0;  ///< between layers
  bool bidirectional = false;
};

struct RNNOptions {
  int64_t num_layers = 1;
  Nonlinearity nonlinearity = Nonlinearity::tanh;
  bool bias = true;
  bool batch_first = false;
  double dropout = 0;
  bool bidirectional = false;
};

/// What LSTM, GRU and RNN share. Every parameter starts uniform within ±1/√H.
class Recurrent : public Module {
 public:
  void visit(Visitor& v) override;

  /// Layer by layer, each layer's forward direction before its reverse.
  std::vector<RecurrentWeights> weights;

 protected:
  struct Kind {
    std::string_view name;
    int64_t gates;
    SequenceResult (*sequence)(const Tensor&, const RecurrentWeights&, const SequenceOptions&);
  };
  Recurrent(Kind kind, int64_t input_size, int64_t hidden_size, const RecurrentOptions& options);
  SequenceResult run(const Tensor& x, const SequenceOptions& given) const;

 private:
  std::string_view name() const { return kind_.name; }
  size_t directions() const { return options_.bidirectional ? 2 : 1; }
  void check_arguments(const Tensor& x, const SequenceOptions& given) const;
  /// With a batch axis, after that of time.
  SequenceResult run_layers(const Tensor& x, const SequenceOptions& given) const;

  Kind kind_;
  int64_t input_size_, hidden_size_;
  RecurrentOptions options_;
};

struct LSTM : Recurrent {
  struct State {
    Tensor h, c;
  };
  struct Result {
    Tensor output;
    State state;
  };

  LSTM(Integer input_size, Integer hidden_size, const RecurrentOptions& options = {})
      : Recurrent({"LSTM", 4, lstm_sequence}, input_size, hidden_size, options) {}
  Result operator()(const Tensor& x, const State& state = {}, const Tensor& lengths = {}) const;
};

struct GRU : Recurrent {
  struct Result {
    Tensor output, state;
  };

  GRU(Integer input_size, Integer hidden_size, const RecurrentOptions& options = {})
      : Recurrent({"GRU", 3, gru_sequence}, input_size, hidden_size, options) {}
  Result operator()(const Tensor& x, const Tensor& state = {}, const Tensor& lengths = {}) const;
};

struct RNN : Recurrent {
  using Result = GRU::Result;

  RNN(Integer input_size, Integer hidden_size, const RNNOptions& options = {});
  Result operator()(const Tensor& x, const Tensor& state = {}, const Tensor& lengths = {}) const;
};

}  // namespace tapegrad::nn
