#pragma once

#include <tapegrad/autograd/grad.hpp>
#include <tapegrad/nn/module.hpp>

#include <memory>

#include "support/testing.hpp"

// Tables of ops and layers. Each row has a namesake in a script under tests/reference/, which
// chooses its inputs and stores what PyTorch makes of them (see op_table.py there).
namespace tapegrad::testing {

using In = const Tensor&;
using Tensors = std::vector<Tensor>;

/// A function under test, and the module whose weights it uses, if any.
struct Subject {
  TensorListFunction call;
  std::shared_ptr<nn::Module> module{};
};

/// `{"add", [](In a, In b) { return a + b; }}`, or a `layer_row`.
struct Row {
  Row(std::string name, Tensor (*op)(In));
  Row(std::string name, Tensor (*op)(In, In));
  Row(std::string name, Tensor (*op)(In, In, In));
  Row(std::string name, Tensor (*op)(In, In, In, In));
  Row(std::string name, Tensor (*op)(const Tensors&));
  Row(std::string name, std::function<Subject()> make);

  std::string name;
  std::function<Subject()> make;
};

/// A row for the module that `make()` returns, run as `call(module, inputs)`.
template <class Make, class Call>
Row layer_row(std::string name, Make make, Call call) {
  return {std::move(name), [make, call] {
            const auto module = std::make_shared<decltype(make())>(make());
            return Subject{[module, call](const Tensors& in) { return call(*module, in); }, module};
          }};
}

/// The same for a layer of one input: `layer_row("linear", [] { return nn::Linear{3, 2}; })`.
template <class Make>
Row layer_row(std::string name, Make make) {
  return layer_row(std::move(name), make,
                   [](const nn::Layer& layer, const Tensors& in) { return layer(in[0]); });
}

/// Checks each row against tests/reference/<table>.safetensors, which must hold just these rows:
/// - values, gradients and updated buffers against PyTorch's, in f64 and f32, on each instruction
///   set, and again with transposed and with sliced inputs;
/// - broadcast inputs against their contiguous copies;
/// - first and second derivatives against finite differences.
void check_table(const std::string& table, const std::vector<Row>& rows);

/// Gives `model` the f64 weights that PyTorch started the run `name` from, and checks that
/// `loss(inputs)` follows PyTorch's for 50 Adam steps, to 1e-8 relative.
void check_follows_pytorch(const std::string& table, const std::string& name, nn::Module& model,
                           const TensorListFunction& loss);

}  // namespace tapegrad::testing
