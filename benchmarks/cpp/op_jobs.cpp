// Every op, timed forward alone and forward with backward. Compiled once for each library.

#include <map>
#include <memory>

#include "job.hpp"
#include "op_inputs.hpp"

namespace bench {
namespace {

enum class Kind { differentiable, constant, random };

struct Op {
  Tensor (*compute)(const Inputs&);
  Kind kind = Kind::differentiable;
};

#define OF(...) [](const Inputs& in) -> Tensor { return __VA_ARGS__; }
#define VALUES(call) EITHER((call.values), (std::get<0>(call)))

// clang-format off
const std::map<std::string, Op> ops{
    {"add", {OF(in.x + in.y)}},
    {"add-row", {OF(in.x + in.row)}},
    {"add-transposed", {OF(in.x + in.turned)}},
    {"add-f64", {OF(in.x64 + in.y64)}},
    {"add-i64", {OF(in.picks + in.picks), Kind::constant}},
    {"sub", {OF(in.x - in.y)}},
    {"mul", {OF(in.x * in.y)}},
    {"mul-number", {OF(in.x * 3)}},
    {"mul-column", {OF(in.x * in.column)}},
    {"mul-outer", {OF(in.column * in.row)}},
    {"div", {OF(in.x / in.positive)}},
    {"neg", {OF(-in.x)}},
    {"pow", {OF(pow(in.positive, in.y))}},
    {"pow-2", {OF(pow(in.x, 2))}},
    {"pow-1.7", {OF(pow(in.positive, 1.7))}},
    {"exp", {OF(exp(in.x))}},
    {"exp-f64", {OF(exp(in.x64))}},
    {"exp-transposed", {OF(exp(in.turned))}},
    {"log", {OF(log(in.positive))}},
    {"log1p", {OF(log1p(in.positive))}},
    {"sqrt", {OF(sqrt(in.positive))}},
    {"rsqrt", {OF(rsqrt(in.positive))}},
    {"abs", {OF(abs(in.x))}},
    {"sign", {OF(sign(in.x))}},
    {"sin", {OF(sin(in.x))}},
    {"cos", {OF(cos(in.x))}},
    {"erf", {OF(erf(in.x))}},
    {"clamp", {OF(clamp(in.x, -1, 1))}},
    {"minimum", {OF(minimum(in.x, in.y))}},
    {"maximum", {OF(maximum(in.x, in.y))}},
    {"less", {OF(in.x < in.y), Kind::constant}},
    {"equal-number", {OF(in.picks == 1), Kind::constant}},
    {"logical_and", {OF(logical_and(in.mask, in.other_mask)), Kind::constant}},
    {"logical_not", {OF(logical_not(in.mask)), Kind::constant}},
    {"where", {OF(where(in.mask, in.x, in.y))}},
    {"masked_fill", {OF(masked_fill(in.x, in.mask, 1))}},
    {"to-f64", {OF(EITHER((to(in.x, lib::DType::f64)), (in.x.to(lib::kF64))))}},

    {"relu", {OF(relu(in.x))}},
    {"leaky_relu", {OF(leaky_relu(in.x, 0.1))}},
    {"elu", {OF(elu(in.x))}},
    {"gelu", {OF(gelu(in.x))}},
    {"gelu-f64", {OF(gelu(in.x64))}},
    {"silu", {OF(silu(in.x))}},
    {"softplus", {OF(softplus(in.x))}},
    {"sigmoid", {OF(sigmoid(in.x))}},
    {"tanh", {OF(tanh(in.x))}},
    {"tanh-f64", {OF(tanh(in.x64))}},
    {"softmax-0", {OF(softmax(in.x, 0))}},
    {"softmax-1", {OF(softmax(in.x, 1))}},
    {"log_softmax", {OF(log_softmax(in.x, 1))}},

    {"sum", {OF(sum(in.positive))}},
    {"sum-0", {OF(sum(in.x, 0))}},
    {"sum-1", {OF(sum(in.x, 1))}},
    {"sum-transposed", {OF(sum(in.turned, 1))}},
    {"sum-f64", {OF(sum(in.x64, 0))}},
    {"sum-bool", {OF(sum(in.mask)), Kind::constant}},
    {"mean-channels", {OF(mean(in.images, {0, 2, 3}))}},
    {"var-0", {OF(var(in.x, {0}, true))}},
    {"std-1", {OF(lib::std(in.x, {1}, true))}},
    {"max", {OF(max(in.x))}},
    {"max-0", {OF(VALUES(max(in.x, 0)))}},
    {"min-1", {OF(VALUES(min(in.x, 1)))}},
    {"argmax-1", {OF(argmax(in.x, 1)), Kind::constant}},
    {"argmin-0", {OF(argmin(in.x, 0)), Kind::constant}},
    {"logsumexp", {OF(logsumexp(in.x, 1))}},
    {"norm", {OF(norm(in.x))}},
    {"cumsum-0", {OF(cumsum(in.x, 0))}},
    {"cumsum-1", {OF(cumsum(in.x, 1))}},
    {"sort", {OF(VALUES(sort(in.x64, 1)))}},
    {"topk", {OF(VALUES(topk(in.x64, 3)))}},
    {"any", {OF(any(in.mask, 1)), Kind::constant}},
    {"all", {OF(all(in.mask)), Kind::constant}},

    {"reshape", {OF(reshape(in.x, {-1}))}},
    {"flatten-transposed", {OF(flatten(in.turned))}},
    {"unsqueeze-squeeze", {OF(squeeze(unsqueeze(in.x, 1), 1))}},
    {"transpose", {OF(transpose(in.x, 0, 1))}},
    {"permute-copy", {OF(flatten(permute(in.images, {0, 2, 3, 1})))}},
    {"expand", {OF(EITHER((expand(in.row, {in.rows, -1})), (in.row.expand({in.rows, -1}))))}},
    {"element", {OF(in.x[1][2])}},
    {"index-mask", {OF(EITHER((in.x[in.mask]), (in.x.index({in.mask}))))}},
    {"slice-step", {OF(clone(slice(in.x, 1, 0, in.columns, 2)))}},
    {"slice_scatter", {OF(slice_scatter(in.x, in.column, 1, 1, 2))}},
    {"split", {OF(split(in.x, 2, 1)[0])}},
    {"cat-0", {OF(lib::cat({in.x, in.y}, 0))}},
    {"cat-1", {OF(lib::cat({in.x, in.y}, 1))}},
    {"stack", {OF(lib::stack({in.x, in.y}, 2))}},
    {"pad", {OF(pad(in.images, {1, 2, 1, 2}))}},
    {"flip", {OF(flip(in.x, {1}))}},
    {"tril", {OF(tril(in.x))}},
    {"gather", {OF(gather(in.x, 1, in.picks))}},
    {"scatter_add", {OF(scatter_add(in.x, 1, in.picks, in.y))}},
    {"index_select-0", {OF(index_select(in.x, 0, in.some_rows))}},
    {"index_select-1", {OF(index_select(in.x, 1, in.some_columns))}},
    {"one_hot", {OF(one_hot(in.labels, in.columns)), Kind::constant}},

    {"zeros", {OF(lib::zeros({in.rows, in.columns})), Kind::constant}},
    {"arange", {OF(lib::arange(in.rows * in.columns)), Kind::constant}},
    {"linspace", {OF(lib::linspace(0, 1, in.rows * in.columns)), Kind::constant}},
    {"eye", {OF(lib::eye(in.rows)), Kind::constant}},
    {"rand", {OF(lib::rand({in.rows, in.columns})), Kind::random}},
    {"randn", {OF(lib::randn({in.rows, in.columns})), Kind::random}},
    {"randint", {OF(lib::randint(0, 100, {in.rows, in.columns})), Kind::random}},
    {"randperm", {OF(lib::randperm(in.rows * in.inner)), Kind::random}},
    {"multinomial", {OF(multinomial(in.target, 2)), Kind::random}},
    {"dropout", {OF(dropout(in.x, 0.5, true)), Kind::random}},

    {"cross_entropy", {OF(EITHER((cross_entropy(in.x, in.labels)), (cross_entropy_loss(in.x, in.labels))))}},
    {"nll_loss", {OF(nll_loss(in.positive, in.labels))}},
    {"mse_loss", {OF(mse_loss(in.x, in.target))}},
    {"l1_loss", {OF(l1_loss(in.x, in.target))}},
    {"huber_loss", {OF(huber_loss(in.x, in.target))}},
    {"binary_cross_entropy", {OF(binary_cross_entropy_with_logits(in.x, in.target))}},
    {"kl_div", {OF(kl_div(in.x, in.target))}},

    {"matmul", {OF(matmul(in.x, in.right))}},
    {"matmul-f64", {OF(matmul(in.x64, in.right64))}},
    {"matmul-vector", {OF(matmul(in.x, in.row))}},
    {"matmul-batched", {OF(matmul(in.query, transpose(in.key, -1, -2)))}},
    {"linear", {OF(linear(in.x, in.weight, in.weight_bias))}},
    {"conv1d", {OF(conv1d(in.signals, in.kernel1d, in.kernel_bias))}},
    {"conv2d", {OF(EITHER((conv2d(in.images, in.kernel, in.kernel_bias, {.padding = 1})),
                          (conv2d(in.images, in.kernel, in.kernel_bias, 1, 1))))}},
    {"conv2d-strided", {OF(EITHER((conv2d(in.images, in.kernel, {}, {.stride = 2})),
                                  (conv2d(in.images, in.kernel, {}, 2))))}},
    {"conv2d-1x1", {OF(conv2d(in.images, in.pointwise))}},
    {"conv2d-depthwise", {OF(EITHER((conv2d(in.images, in.depthwise, {}, {.groups = in.channels})),
                                    (conv2d(in.images, in.depthwise, {}, 1, lib::IntArrayRef{0}, 1, in.channels))))}},
    {"conv_transpose2d", {OF(EITHER((conv_transpose2d(in.images, in.spreading, {}, {.stride = 2})),
                                    (conv_transpose2d(in.images, in.spreading, {}, 2))))}},
    {"max_pool2d", {OF(max_pool2d(in.images, 2))}},
    {"avg_pool2d", {OF(avg_pool2d(in.images, 2))}},
    {"adaptive_avg_pool2d", {OF(adaptive_avg_pool2d(in.images, {3, 3}))}},
    {"upsample-nearest", {OF(EITHER((interpolate(in.images, {.scale_factor = 2})),
                                    (upsample_nearest2d(in.images, {2 * in.side, 2 * in.side}))))}},
    {"upsample-bilinear", {OF(EITHER((interpolate(in.images, {.scale_factor = 2, .mode = lib::Interpolation::bilinear})),
                                     (upsample_bilinear2d(in.images, {2 * in.side, 2 * in.side}, false))))}},
    {"batch_norm", {OF(EITHER((batch_norm(in.images, in.running_mean, in.running_var, in.scale, in.shift, {.training = true})),
                              (batch_norm(in.images, in.scale, in.shift, in.running_mean, in.running_var, true, 0.1, 1e-5, false))))}},
    {"group_norm", {OF(group_norm(in.images, 2, in.scale, in.shift))}},
    {"layer_norm", {OF(layer_norm(in.x, {in.columns}, in.row, in.bias))}},
    {"rms_norm", {OF(rms_norm(in.x, {in.columns}, in.row))}},
    {"embedding", {OF(EITHER((embedding(in.some_rows, in.x)), (embedding(in.x, in.some_rows))))}},
    {"attention", {OF(scaled_dot_product_attention(in.query, in.key, in.value))}},
    {"lstm", {OF(EITHER((lstm_sequence(in.steps, {in.lstm[0], in.lstm[1]}, {.h = in.state[0], .c = in.state[0]}).output),
                        (std::get<0>(lstm(in.steps, {in.state, in.state}, in.lstm, false, 1, 0, true, false, false)))))}},
    {"gru", {OF(EITHER((gru_sequence(in.steps, {in.gru[0], in.gru[1]}, {.h = in.state[0]}).output),
                       (std::get<0>(gru(in.steps, in.state, in.gru, false, 1, 0, true, false, false)))))}},

    {"loader-epoch", {OF(sum_of_shuffled_batches(in.target)), Kind::constant}},
    {"save-and-load", {OF(saved_and_loaded(in.target)), Kind::constant}},
};
// clang-format on

const Inputs& inputs_for(const std::string& size, uint64_t seed) {
  static std::map<std::pair<std::string, uint64_t>, std::unique_ptr<Inputs>> made;
  std::unique_ptr<Inputs>& inputs = made[{size, seed}];
  if (!inputs)
    inputs = std::make_unique<Inputs>(size == "tiny" ? 0 : size == "middling" ? 1 : 2, seed);
  return *inputs;
}

Job forward_job(const Op& op, const Inputs& in) {
  auto result = std::make_shared<Tensor>();
  return {[=, &in] {
            const Inference inference;
            *result = Tensor();
            *result = op.compute(in);
          },
          [=] { return op.kind == Kind::random ? 0 : mean_magnitude(*result); }};
}

Job backward_job(const Op& op, const Inputs& in) {
  const auto forward = [op, &in] { return op.compute(in); };
  const Tensor output = detach(forward());
  const Tensor upstream = output * output / (1 + output * output);
  std::vector<Tensor> used;
  const std::vector<Tensor> found = gradients(forward, in.all, upstream);
  for (size_t i = 0; i < found.size(); ++i) {
    if (found[i].defined()) used.push_back(in.all[i]);
  }
  auto result = std::make_shared<std::vector<Tensor>>();
  return {[=] {
            result->clear();
            *result = gradients(forward, used, upstream);
          },
          [=] { return mean_magnitude(result->front()); }};
}

}  // namespace

std::vector<std::string> op_names() {
  std::vector<std::string> names;
  for (const auto& [name, op] : ops) {
    names.push_back(name + ":forward");
    if (op.kind == Kind::differentiable) names.push_back(name + ":backward");
  }
  return names;
}

Job op_job(const std::string& name, const std::string& size, uint64_t seed, bool backward) {
  return (backward ? backward_job : forward_job)(ops.at(name), inputs_for(size, seed));
}

}  // namespace bench
