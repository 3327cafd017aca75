// The inputs of each row, and PyTorch's side of it, are in tests/reference/ops.py.
#include <tapegrad/autograd/ops/losses.hpp>
#include <tapegrad/nn/activations.hpp>
#include <tapegrad/nn/linear.hpp>
#include <tapegrad/nn/sequential.hpp>

#include "support/op_table.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

TEST_CASE("Linear and the activation layers match PyTorch and finite differences") {
  const std::vector<Row> rows{
      layer_row("Linear", [] { return nn::Linear(3, 2); }),
      layer_row("Linear without bias", [] { return nn::Linear(3, 2, {.bias = false}); }),
      layer_row("ReLU", [] { return nn::ReLU(); }),
      layer_row("LeakyReLU", [] { return nn::LeakyReLU(0.2); }),
      layer_row("ELU", [] { return nn::ELU(0.5); }),
      layer_row("GELU", [] { return nn::GELU(); }),
      layer_row("SiLU", [] { return nn::SiLU(); }),
      layer_row("Softplus", [] { return nn::Softplus(2); }),
      layer_row("Tanh", [] { return nn::Tanh(); }),
      layer_row("Sigmoid", [] { return nn::Sigmoid(); }),
      layer_row("Softmax", [] { return nn::Softmax(0); }),
      layer_row("LogSoftmax", [] { return nn::LogSoftmax(1); }),
      layer_row("Identity", [] { return nn::Identity(); }),
      layer_row("Flatten", [] { return nn::Flatten(); }),
  };
  check_table("basic_layers", rows);
}

TEST_CASE("an MLP follows PyTorch's loss for 50 Adam steps") {
  nn::Sequential mlp{nn::Linear{6, 12}, nn::ReLU{}, nn::Linear{12, 8}, nn::Tanh{},
                     nn::Linear{8, 4}};
  check_follows_pytorch("basic_layers", "MLP", mlp,
                        [&](const Tensors& in) { return cross_entropy(mlp(in[0]), in[1]); });
}
