#include "support/op_table.hpp"

#include <tapegrad/autograd.hpp>
#include <tapegrad/nn/save.hpp>
#include <tapegrad/nn/walk.hpp>
#include <tapegrad/optim.hpp>
#include <tapegrad/tensor/safetensors.hpp>

#include <cmath>
#include <map>

namespace tapegrad::testing {
namespace {

constexpr double f64_tolerance = 1e-11, f32_tolerance = 2e-5;

// By the keys of a reference file: "output", "gradient/0", "gradient/weight", "after/running_var".
using Results = std::map<std::string, Tensor>;

Tensor floats_as(DType dtype, const Tensor& x) { return is_floating(x.dtype()) ? to(x, dtype) : x; }

// What PyTorch was given for one row, and what it gave.
struct Reference {
  Tensors inputs_as(DType dtype) const {
    Tensors converted;
    for (const auto& [position, x] : inputs) converted.push_back(floats_as(dtype, x));
    return converted;
  }
  void load_into(nn::Module& module, DType dtype) const {
    nn::to(module, dtype);
    nn::load_state(module, state);
  }

  std::map<int, Tensor> inputs;
  NamedTensors state;
  Results results;
  bool smooth = true;
};

std::map<std::string, Reference> read_references(const std::string& table) {
  const TensorFile file = load_safetensors(test_file("reference/" + table + ".safetensors"));
  std::map<std::string, Reference> references;
  for (const auto& [path, tensor] : file.tensors) {
    const std::string row = path.substr(0, path.find('/')), key = path.substr(row.size() + 1);
    const std::string leaf = key.substr(key.find('/') + 1);
    Reference& reference = references[row];
    reference.smooth = file.metadata.at("kinked").find('[' + row + ']') == std::string::npos;
    if (key.starts_with("input/")) {
      reference.inputs[std::stoi(leaf)] = tensor;
    } else if (key.starts_with("state/")) {
      reference.state.push_back({leaf, tensor});
    } else {
      reference.results[key] = tensor;
    }
  }
  return references;
}

// Layouts: each of the first three gives the same elements, arranged otherwise in memory.
using Layout = Tensor (*)(const Tensor&);

Tensor packed(const Tensor& x) { return clone(x); }

Tensor transposed(const Tensor& x) {
  Axes reversed = Axes::all(x.dim());
  std::ranges::reverse(reversed);
  return permute(clone(permute(x, reversed)), reversed);
}

Tensor sliced(const Tensor& x) {
  const Tensor gaps = full_like(x, is_floating(x.dtype()) ? Scalar(NAN) : Scalar(99));
  return select(stack({gaps, x}, -1), -1, 1);
}

Tensor broadcast(const Tensor& x) {
  if (x.dim() == 0 || x.numel() == 0 || !is_floating(x.dtype())) return x;
  return expand(select(x, 0, 0), x.shape());
}

Tensor copy_of_broadcast(const Tensor& x) { return clone(broadcast(x)); }

Subject prepare(const Row& row, const Reference& reference, DType dtype) {
  Subject subject = row.make();
  if (subject.module) reference.load_into(*subject.module, dtype);
  return subject;
}

Results run(const Row& row, const Reference& reference, DType dtype, Layout layout) {
  const Subject subject = prepare(row, reference, dtype);
  Tensors inputs = reference.inputs_as(dtype);
  NamedTensors sources = subject.module ? subject.module->parameters() : NamedTensors();
  Tape tape;
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = layout(inputs[i]);
    if (!is_floating(inputs[i].dtype())) continue;
    tape.watch(inputs[i]);
    sources.push_back({std::to_string(i), inputs[i]});
  }
  const Tensor output = subject.call(inputs);
  Results results{{"output", output}};
  if (tape.tracks(output)) {
    const Tensor weights = cos(arange(1, output.numel() + 1, DType::f64));
    const Gradients gradients =
        tape.gradients(output, layout(to(reshape(weights, output.shape()), output.dtype())));
    for (const auto& [name, x] : sources) {
      if (gradients.contains(x)) results["gradient/" + name] = gradients[x];
    }
  }
  if (subject.module) {
    nn::walk(*subject.module, {.buffer = [&](const std::string& path, Tensor& buffer) {
      results["after/" + path] = buffer;
    }});
  }
  return results;
}

// `expected` comes from a run in f64, and `actual` from one in `dtype`.
void compare(const Results& actual, const Results& expected, DType dtype) {
  const bool in_f32 = dtype == DType::f32 || expected.at("output").dtype() == DType::f32;
  for (const auto& [key, wanted] : expected) {
    INFO(key);
    if (!actual.contains(key)) {
      FAIL_CHECK("it is missing");
      continue;
    }
    CHECK(actual.at(key).dtype() == (wanted.dtype() == DType::f64 ? dtype : wanted.dtype()));
    check_close(actual.at(key), wanted, in_f32 ? f32_tolerance : f64_tolerance);
  }
  for (const auto& [key, extra] : actual) {
    INFO(key << ", which PyTorch lacks");
    if (!expected.contains(key)) check_equal(extra, zeros_like(extra));
  }
}

// The gradient of the first input, when it also takes the place of the `other`. Undefined if the
// output depends on neither.
Tensor gradient_in_two_places(const Subject& subject, Tensors inputs, size_t other, bool copied) {
  Tape tape;
  tape.watch(inputs[0]);
  inputs[other] = copied ? inputs[0] * 1 : inputs[0];
  const Tensor output = subject.call(inputs);
  if (!tape.tracks(output)) return {};
  return tape.gradients(output, cos(output))[inputs[0]];
}

// Whether the first input may also stand for the `other`. The only excuse is a different shape,
// which the op must refuse as it computes its value, with an error that shows shapes.
bool fits_in_place_of(const Subject& subject, Tensors inputs, size_t other) {
  if (inputs[0].shape() == inputs[other].shape()) return true;
  inputs[other] = inputs[0];
  try {
    subject.call(inputs);
    return true;
  } catch (const Error& error) {
    CHECK_THAT(error.what(), mentions(" ["));
    return false;
  }
}

void check_input_used_twice(const Row& row, const Reference& reference) {
  const Tensors inputs = reference.inputs_as(DType::f64);
  for (size_t other = 1; other < inputs.size(); ++other) {
    if (!is_floating(inputs[0].dtype()) || !is_floating(inputs[other].dtype())) continue;
    INFO("input 0 also as input " << other);
    if (!fits_in_place_of(prepare(row, reference, DType::f64), inputs, other)) continue;
    const auto gradient = [&](bool copied) {
      return gradient_in_two_places(prepare(row, reference, DType::f64), inputs, other, copied);
    };
    const Tensor expected = gradient(true);
    if (expected.defined()) check_close(gradient(false), expected, f64_tolerance);
  }
}

void check_row(const Row& row, const Reference& reference) {
  for (const DType dtype : {DType::f64, DType::f32}) {
    CAPTURE(dtype);
    const auto check_with = [&](std::string_view inputs, Layout layout) {
      INFO(inputs << " inputs");
      compare(run(row, reference, dtype, layout), reference.results, dtype);
    };
    for_each_instruction_set([&] { check_with("packed", packed); });
    check_with("transposed", transposed);
    check_with("sliced", sliced);
  }
  {
    INFO("broadcast inputs");
    compare(run(row, reference, DType::f64, broadcast),
            run(row, reference, DType::f64, copy_of_broadcast), DType::f64);
  }
  check_input_used_twice(row, reference);
  const auto is_gradient = [](const auto& result) { return result.first.starts_with("gradient/"); };
  if (reference.smooth && std::ranges::any_of(reference.results, is_gradient)) {
    gradcheck(prepare(row, reference, DType::f64).call, reference.inputs_as(DType::f64));
  }
}

std::function<Subject()> without_module(const TensorListFunction& call) {
  return [call] { return Subject{call}; };
}

}  // namespace

Row::Row(std::string name, std::function<Subject()> make)
    : name(std::move(name)), make(std::move(make)) {}
Row::Row(std::string name, Tensor (*op)(const Tensors&))
    : Row(std::move(name), without_module(op)) {}
Row::Row(std::string name, Tensor (*op)(In))
    : Row(std::move(name), without_module([op](const Tensors& in) { return op(in.at(0)); })) {}
Row::Row(std::string name, Tensor (*op)(In, In))
    : Row(std::move(name),
          without_module([op](const Tensors& in) { return op(in.at(0), in.at(1)); })) {}
Row::Row(std::string name, Tensor (*op)(In, In, In))
    : Row(std::move(name),
          without_module([op](const Tensors& in) { return op(in.at(0), in.at(1), in.at(2)); })) {}
Row::Row(std::string name, Tensor (*op)(In, In, In, In))
    : Row(std::move(name), without_module([op](const Tensors& in) {
            return op(in.at(0), in.at(1), in.at(2), in.at(3));
          })) {}

void check_table(const std::string& table, const std::vector<Row>& rows) {
  std::map<std::string, Reference> references = read_references(table);
  for (const Row& row : rows) {
    INFO("row " << row.name << " of " << table);
    const auto reference = references.extract(row.name);
    try {
      if (reference.empty()) fail("check_table", "the reference script has no such row");
      check_row(row, reference.mapped());
    } catch (const Error& error) {
      FAIL_CHECK(error.what());
    }
  }
  for (const auto& [name, reference] : references) {
    if (reference.results.contains("output"))
      FAIL_CHECK("row " << name << " is in the reference script alone");
  }
}

void check_follows_pytorch(const std::string& table, const std::string& name, nn::Module& model,
                           const TensorListFunction& loss) {
  const Reference reference = read_references(table).at(name);
  reference.load_into(model, DType::f64);
  const Tensors inputs = reference.inputs_as(DType::f64);
  const std::vector<double> expected = reference.results.at("losses").to_vector<double>();
  REQUIRE(expected.size() == 50);
  optim::Adam adam(model.parameters(), {.lr = 0.01, .beta1 = 0.9, .beta2 = 0.999, .eps = 1e-8});
  for (size_t step = 0; step < expected.size(); ++step) {
    Tape tape;
    const Tensor value = loss(inputs);
    CAPTURE(name, step, expected[step]);
    REQUIRE(std::abs(value.item<double>() / expected[step] - 1) <= 1e-8);
    adam.step(tape.gradients(value));
  }
}

}  // namespace tapegrad::testing
