// The inputs of each row, and PyTorch's side of it, are in tests/reference/ops.py.
#include "support/op_table.hpp"

#include <tapegrad/autograd.hpp>

#include <cmath>

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

// A row has one result, so these make one of several.

Tensor joined(const ValuesAndIndices& found) { return stack({found.values, found.indices}); }

// Uses the first piece twice and the second never.
Tensor mixed(const Tensors& pieces) {
  return cat({flatten(pieces.back()), flatten(pieces[0] * pieces[0])});
}

Tensor every_reduction(const std::function<Tensor(Reduction)>& loss) {
  const Tensor terms = loss(Reduction::none);
  return stack({terms, expand(loss(Reduction::sum), terms.shape()),
                expand(loss(Reduction::mean), terms.shape())});
}

Tensor class_weights() { return tensor({0.5, 1.0, 2.0}); }

}  // namespace

TEST_CASE("element-wise ops match PyTorch and finite differences") {
  const std::vector<Row> rows{
      {"add", [](In a, In b) { return a + b; }},
      {"sub", [](In a, In b) { return a - b; }},
      {"mul", [](In a, In b) { return a * b; }},
      {"div", [](In a, In b) { return a / b; }},
      {"arithmetic with numbers", [](In x) { return (2 - x) * 0.5 + 3 / x - x / 4; }},
      {"one input twice", [](In x) { return x * x + x / (x + x) - -x; }},
      {"add empty", [](In a, In b) { return a + b; }},
      {"mul by integers", [](In a, In b) { return a * b; }},
      {"div integers", [](In a, In b) { return a / b; }},
      {"integer arithmetic", [](In a, In b) { return pow(abs(a * b - 3), 2) + sign(a); }},
      {"abs", [](In x) { return abs(x); }},
      {"sign", [](In x) { return sign(x); }},
      {"square", [](In x) { return square(x); }},
      {"exp", [](In x) { return exp(x); }},
      {"expm1", [](In x) { return expm1(x); }},
      {"sin", [](In x) { return sin(x); }},
      {"cos", [](In x) { return cos(x); }},
      {"erf", [](In x) { return erf(x); }},
      {"relu", [](In x) { return relu(x); }},
      {"tanh", [](In x) { return tanh(x); }},
      {"sigmoid", [](In x) { return sigmoid(x); }},
      {"log", [](In x) { return log(x); }},
      {"log1p", [](In x) { return log1p(x); }},
      {"sqrt", [](In x) { return sqrt(x); }},
      {"rsqrt", [](In x) { return rsqrt(x); }},
      {"reciprocal", [](In x) { return reciprocal(x); }},
      {"exp of integers", [](In x) { return exp(x); }},
      {"pow", [](In a, In b) { return pow(a, b); }},
      {"pow of a number", [](In x) { return pow(2.5, x); }},
      {"pow by whole numbers",
       [](In x) {
         return stack(
             {pow(x, 0), pow(x, 1), pow(x, 2), pow(x, 3), pow(x, 5), pow(x, -1), pow(x, -2)});
       }},
      {"pow by fractions",
       [](In x) {
         return stack({pow(x, 0.5), pow(x, -0.5), pow(x, 1.7)});
       }},
      {"pow at base 0", [](In a, In b) { return pow(a, b); }},
      {"minimum", [](In a, In b) { return minimum(a, b); }},
      {"maximum", [](In a, In b) { return maximum(a, b); }},
      {"min and max with ties", [](In a, In b) { return min(a, b) + 2 * max(a, b); }},
      {"clamp", [](In x) { return clamp(x, -0.5, 0.5); }},
      {"clamp by tensors", [](In x, In low, In high) { return clamp(x, low, high); }},
      {"clamp on one side", [](In x) { return clamp_min(x, 0.1) + 2 * clamp_max(x, -0.1); }},
      {"clamp on its bounds",
       [](In x, In b) {
         return stack({clamp(x, 0, 1), clamp_min(x, 0), clamp_max(x, 1), clamp(x, b, b + 1),
                       clamp_min(x, b)});
       }},
      {"clamp integers", [](In x) { return clamp(x, 0, 3); }},
      {"comparisons",
       [](In a, In b) {
         return stack({a == b, a != b, (a < b), a <= b, (a > b), a >= b});
       }},
      {"logic",
       [](In a, In b) {
         return stack({logical_and(a, b), logical_or(a, b), logical_xor(a, b), logical_not(a)});
       }},
      {"where", [](In c, In a, In b) { return where(c, a, b); }},
      {"masked_fill", [](In x, In mask) { return masked_fill(x, mask, -2); }},
      {"masked_fill by a tensor",
       [](In x, In mask, In value) { return masked_fill(x, mask, value); }},
      {"to f32", [](In x) { return to(x, DType::f32); }},
      {"to i64", [](In x) { return to(x * 3, DType::i64); }},
      {"detach", [](In x) { return x * detach(x); }},
      {"leaky_relu", [](In x) { return leaky_relu(x) + leaky_relu(x, -0.3); }},
      {"elu", [](In x) { return elu(x) + elu(x, 0.3); }},
      {"gelu", [](In x) { return gelu(x); }},
      {"gelu by tanh", [](In x) { return gelu(x, GeluApproximation::tanh); }},
      {"silu", [](In x) { return silu(x); }},
      {"softplus", [](In x) { return softplus(x) + softplus(x, 2.5); }},
      {"kinks at 0",
       [](In x) {
         return stack({relu(x), leaky_relu(x), elu(x, 2), abs(x)});
       }},
      {"softmax", [](In x) { return softmax(x, -1); }},
      {"softmax along another axis", [](In x) { return softmax(x, 1); }},
      {"softmax of one number", [](In x) { return softmax(x, 0); }},
      {"log_softmax", [](In x) { return log_softmax(x, -1); }},
      {"log_softmax along another axis", [](In x) { return log_softmax(x, 1); }},
      {"log_softmax of one number", [](In x) { return log_softmax(x, 0); }},
  };
  check_table("elementwise_ops", rows);
}

TEST_CASE("reductions and products match PyTorch and finite differences") {
  const std::vector<Row> rows{
      {"sum", [](In x) { return sum(x); }},
      {"mean", [](In x) { return mean(x); }},
      {"var", [](In x) { return var(x); }},
      {"stddev", [](In x) { return stddev(x); }},
      {"max", [](In x) { return max(x); }},
      {"min", [](In x) { return min(x); }},
      {"norm", [](In x) { return norm(x); }},
      {"argmax", [](In x) { return argmax(x); }},
      {"argmin", [](In x) { return argmin(x); }},
      {"sum over axes",
       [](In x) {
         return sum(x, {0, -1});
       }},
      {"sum keeping an axis", [](In x) { return sum(x, 1, true); }},
      {"sum of nothing", [](In x) { return sum(x, 0); }},
      {"sum of bools", [](In x) { return sum(x > 0, 1); }},
      {"sum_to_size",
       [](In x) {
         return sum_to_size(x, {3, 1});
       }},
      {"axes of one number",
       [](In x) {
         return sum(x, 0) * mean(x, -1, true) + amax(x, 0) * cumsum(x, 0) +
                max(x, 0).values * sort(x).values;
       }},
      {"mean over axes",
       [](In x) {
         return mean(x, {0, 2});
       }},
      {"var along an axis", [](In x) { return var(x, 1); }},
      {"var without correction",
       [](In x) {
         return var(x, {0, 1}, 0, true);
       }},
      {"std along an axis", [](In x) { return tapegrad::std(x, -1); }},
      {"std of a constant", [](In x) { return stddev(x); }},
      {"logsumexp",
       [](In x) {
         return logsumexp(x, {0, 2});
       }},
      {"logsumexp of everything", [](In x) { return logsumexp(x); }},
      {"logsumexp with a mask", [](In x) { return logsumexp(x, 1, true); }},
      {"norm along an axis", [](In x) { return norm(x, 2, 1); }},
      {"other norms",
       [](In x) {
         return stack({norm(x, 1, 1), norm(x, 3, 1), norm(x, 0.5, 1), norm(x, -1, 1), norm(x, 0, 1),
                       norm(x, HUGE_VAL, 1), norm(x, -HUGE_VAL, 1)});
       }},
      {"norms of zeros",
       [](In x) {
         return stack({norm(x), norm(x, 1), norm(x, 3), norm(x, 0.5)});
       }},
      {"amax",
       [](In x) {
         return amax(x, {0, 2});
       }},
      {"amin", [](In x) { return amin(x, 1, true); }},
      {"max with ties", [](In x) { return max(x) + amax(x, 0) + max(x, 0).values; }},
      {"max along an axis", [](In x) { return joined(max(x, 1)); }},
      {"min along an axis", [](In x) { return joined(min(x, -1, true)); }},
      {"argmax along an axis", [](In x) { return argmax(x, 0, true); }},
      {"argmin along an axis", [](In x) { return argmin(x, -1); }},
      {"any and all",
       [](In x) {
         return stack({any(x, 0), all(x, 0), any(x, 1), all(x, 1)});
       }},
      {"any and all of nothing",
       [](In x) {
         return stack({any(x), all(x)});
       }},
      {"cumsum", [](In x) { return cumsum(x, -1); }},
      {"cumsum along another axis", [](In x) { return cumsum(x, 1); }},
      {"cumsum of bools", [](In x) { return cumsum(x > 0, 0); }},
      {"sort", [](In x) { return joined(sort(x)); }},
      {"sort descending", [](In x) { return joined(sort(x, 1, true)); }},
      {"argsort",
       [](In x) {
         return stack({argsort(x), argsort(x, 0, true)});
       }},
      {"topk", [](In x) { return joined(topk(x, 2)); }},
      {"topk smallest", [](In x) { return joined(topk(x, 1, 0, false)); }},
      {"matmul", [](In a, In b) { return matmul(a, b); }},
      {"matmul batched", [](In a, In b) { return matmul(a, b); }},
      {"matmul by one matrix", [](In a, In b) { return matmul(a, b); }},
      {"matmul of vectors", [](In a, In b, In c) { return matmul(matmul(matmul(a, b), c), a); }},
      {"matmul of nothing", [](In a, In b) { return matmul(a, b); }},
      {"linear", [](In x, In weight, In bias) { return linear(x, weight, bias); }},
  };
  check_table("reduction_ops", rows);
}

TEST_CASE("views, indexing and joins match PyTorch and finite differences") {
  const std::vector<Row> rows{
      {"reshape",
       [](In x) {
         return reshape(x, {-1, 2});
       }},
      {"flatten", [](In x) { return flatten(x, 1); }},
      {"squeeze",
       [](In x) {
         return squeeze(x) + squeeze(x, {0, 1});
       }},
      {"unsqueeze", [](In x) { return unsqueeze(x, -2); }},
      {"transpose", [](In x) { return transpose(x, 0, -1); }},
      {"permute",
       [](In x) {
         return permute(x, {1, -1, 0});
       }},
      {"expand",
       [](In x) {
         return expand(x, {2, -1, 2});
       }},
      {"clone", [](In x) { return clone(x) * contiguous(x); }},
      {"slice", [](In x) { return slice(x, 1, 1, to_the_end, 2); }},
      {"slice from the end", [](In x) { return slice(x, 0, -9, -1); }},
      {"slice of nothing", [](In x) { return slice(x, 1, 2, 1); }},
      {"narrow", [](In x) { return narrow(x, -1, -2, 2); }},
      {"select", [](In x) { return select(x, 1, -1); }},
      {"slice_scatter", [](In x, In source) { return slice_scatter(x, source, 1, 0, 3, 2); }},
      {"select_scatter", [](In x, In source) { return select_scatter(x, source, 1, -2); }},
      {"index by numbers",
       [](In x) {
         return x[-1][0] * index(x, {0, -1, 1});
       }},
      {"index by positions", [](In x, In key) { return x[key]; }},
      {"index by a mask", [](In x) { return x[x > 0]; }},
      {"index rows by a mask", [](In x, In key) { return x[key]; }},
      {"index by an empty mask", [](In x) { return x[x > 9]; }},
      {"masked_select", [](In x, In mask) { return masked_select(x, mask); }},
      {"index_select", [](In x, In i) { return index_select(x, 1, i); }},
      {"index_select of elements", [](In x, In i) { return index_select(x, -1, i); }},
      {"index_add", [](In x, In i, In source) { return index_add(x, 0, i, source); }},
      {"gather", [](In x, In i) { return gather(x, 1, i); }},
      {"gather along the first axis", [](In x, In i) { return gather(x, 0, i); }},
      {"scatter_add", [](In x, In i, In source) { return scatter_add(x, 1, i, source); }},
      {"one_hot",
       [](In x) {
         return cat({one_hot(x), one_hot(x, 4)}, -1);
       }},
      {"cat",
       [](In a, In b, In c) {
         return cat({a, b, c, a}, -1);
       }},
      {"cat of two dtypes",
       [](In a, In b) {
         return cat({a, b});
       }},
      {"stack",
       [](In a, In b) {
         return stack({a, b, a * b}, 1);
       }},
      {"split", [](In x) { return mixed(split(x, 2, 1)); }},
      {"split by sizes",
       [](In x) {
         return mixed(split(x, {2, 0, 1, 1}));
       }},
      {"chunk", [](In x) { return mixed(chunk(x, 4, -1)); }},
      {"unbind", [](In x) { return mixed(unbind(x, 1)); }},
      {"pad",
       [](In x) {
         return pad(x, {1, 0, 0, 2}, {.value = 1.5});
       }},
      {"pad and crop",
       [](In x) {
         return pad(x, {-1, 2});
       }},
      {"pad reflect",
       [](In x) {
         return pad(x, {2, 1, 0, 1}, {.mode = PadMode::reflect});
       }},
      {"pad replicate",
       [](In x) {
         return pad(x, {2, 1, 0, 1}, {.mode = PadMode::replicate});
       }},
      {"pad circular",
       [](In x) {
         return pad(x, {2, 1, 0, 1}, {.mode = PadMode::circular});
       }},
      {"flip",
       [](In x) {
         return flip(x, {0, -1}) + 2 * flip(x, 1);
       }},
      {"tril", [](In x) { return tril(x) + tril(x, -1) + tril(x, 9); }},
      {"triu", [](In x) { return triu(x) + triu(x, 2) + triu(x, -9); }},
  };
  check_table("shape_ops", rows);
}

TEST_CASE("losses match PyTorch and finite differences") {
  const std::vector<Row> rows{
      {"cross_entropy", [](In x, In y) { return cross_entropy(x, y); }},
      {"cross_entropy ignoring a label",
       [](In x, In y) {
         return every_reduction([&](Reduction r) { return cross_entropy(x, y, {.reduction = r}); });
       }},
      {"cross_entropy with weights",
       [](In x, In y) {
         return every_reduction([&](Reduction r) {
           return cross_entropy(x, y,
                                {.weight = class_weights(), .ignore_index = 1, .reduction = r});
         });
       }},
      {"cross_entropy with smoothing",
       [](In x, In y) {
         return every_reduction([&](Reduction r) {
           return cross_entropy(x, y, {.reduction = r, .label_smoothing = 0.2});
         });
       }},
      {"cross_entropy with weights and smoothing",
       [](In x, In y) {
         return every_reduction([&](Reduction r) {
           return cross_entropy(
               x, y, {.weight = class_weights(), .reduction = r, .label_smoothing = 0.2});
         });
       }},
      {"cross_entropy of probabilities",
       [](In x, In y) {
         return every_reduction([&](Reduction r) {
           return cross_entropy(
               x, y, {.weight = class_weights(), .reduction = r, .label_smoothing = 0.1});
         });
       }},
      {"cross_entropy of pictures",
       [](In x, In y) {
         return every_reduction([&](Reduction r) { return cross_entropy(x, y, {.reduction = r}); });
       }},
      {"cross_entropy of one sample",
       [](In x, In y) {
         return every_reduction([&](Reduction r) { return cross_entropy(x, y, {.reduction = r}); });
       }},
      {"cross_entropy ignoring every label", [](In x, In y) { return cross_entropy(x, y); }},
      {"nll_loss",
       [](In x, In y) {
         return every_reduction([&](Reduction r) { return nll_loss(x, y, {.reduction = r}); });
       }},
      {"nll_loss with weights",
       [](In x, In y) {
         return every_reduction([&](Reduction r) {
           return nll_loss(x, y, {.weight = class_weights(), .reduction = r});
         });
       }},
      {"mse_loss",
       [](In x, In y) {
         return every_reduction([&](Reduction r) { return mse_loss(x, y, {.reduction = r}); });
       }},
      {"l1_loss",
       [](In x, In y) {
         return every_reduction([&](Reduction r) { return l1_loss(x, y, {.reduction = r}); });
       }},
      {"huber_loss",
       [](In x, In y) {
         return every_reduction(
             [&](Reduction r) { return huber_loss(x, y, {.reduction = r, .delta = 0.8}); });
       }},
      {"binary_cross_entropy_with_logits",
       [](In x, In y) {
         return every_reduction(
             [&](Reduction r) { return binary_cross_entropy_with_logits(x, y, {.reduction = r}); });
       }},
      {"binary_cross_entropy_with_logits with weights",
       [](In x, In y) {
         return every_reduction([&](Reduction r) {
           return binary_cross_entropy_with_logits(
               x, y,
               {.weight = class_weights(), .reduction = r, .pos_weight = class_weights() + 1});
         });
       }},
      {"kl_div",
       [](In x, In y) {
         return every_reduction([&](Reduction r) { return kl_div(x, y, {.reduction = r}); });
       }},
      {"kl_div of logs",
       [](In x, In y) {
         return kl_div(x, y, {.reduction = Reduction::batchmean, .log_target = true});
       }},
  };
  check_table("losses", rows);
}
