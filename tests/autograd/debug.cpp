#include <tapegrad/autograd.hpp>
#include <tapegrad/tensor/files.hpp>

#include <cmath>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

TEST_CASE("DetectAnomaly names the first op to give NaN or infinity, and its inputs") {
  const Tensor x = tensor({-1.0, 4.0});
  {
    DetectAnomaly detect;
    CHECK_THROWS_WITH(exp(log(2 * x)),
                      "log: its result [2] has NaN; input 0 is f32 [2], from -2 to 8");
    CHECK_THROWS_WITH(1 / (x + 1), mentions("div: its result [2] has infinity"));
    CHECK_THROWS_WITH(relu(tensor({NAN})), mentions("input 0 is f32 [1], already with NaN"));
    CHECK_NOTHROW(sum(zeros({0})) + logsumexp(x) + argmax(x));
  }
  CHECK_NOTHROW(log(x));

  DetectAnomaly nan_alone({.infinity = false});
  CHECK_NOTHROW(softmax(masked_fill(x, x < 0, -HUGE_VAL), 0));
  CHECK_THROWS_WITH(softmax(masked_fill(x, x < 9, -HUGE_VAL), 0), mentions("softmax"));
}

TEST_CASE("DetectAnomaly names the op whose gradient goes wrong") {
  const Tensor w = parameter(zeros({2}));
  DetectAnomaly detect;
  Tape tape({.persistent = true});
  CHECK_THROWS_WITH(tape.gradients(sum(sqrt(2 * w))),
                    "sqrt: in the backward pass, its gradient [2] for input 0 has infinity");
  CHECK_NOTHROW(tape.gradients(norm(w)));

  const Tensor broken =
      record("broken", w, wrt(w, [](const Tensor&) -> Tensor { fail("broken", "no rule"); }));
  CHECK_THROWS_WITH(tape.gradients(sum(broken)), mentions("no rule"));
  CHECK_THROWS_WITH(log(w), mentions("log: its result"));
}

TEST_CASE("Profiler counts each op forward and backward, but not the ops inside rules") {
  const Tensor w = parameter(ones({4, 4}));
  Profiler profiler;
  Tape tape;
  tape.gradients(sum(tanh(tanh(matmul(ones({2, 4}), w)))));

  std::map<std::string, std::pair<int64_t, int64_t>> calls;
  for (const Profiler::Row& row : profiler.rows()) calls[row.op] = {row.calls, row.backward_calls};
  CHECK(calls == decltype(calls){{"matmul", {1, 1}}, {"sum", {1, 1}}, {"tanh", {2, 2}}});
  CHECK(std::ranges::is_sorted(profiler.rows(), std::greater(), &Profiler::Row::seconds));
  CHECK_THAT(profiler.table(), mentions("backward ms") && mentions("\ntanh ") && mentions("total"));
}

TEST_CASE("to_dot draws each tracked tensor and each edge, with names as plain text") {
  const Tensor w = parameter(ones({3})), x = ones({2, 3});
  Tape tape;
  tape.watch(x);
  const Tensor loss = sum(x * w);
  const std::string graph = to_dot(tape, {{"a\"]\\<&\n", w}});
  CHECK_THAT(graph, mentions(R"(n0 [label="watched\nf32 [2, 3]")") &&
                        mentions(R"(n1 [label="a\"]\\<&amp; \nf32 [3]")") &&
                        mentions(R"(n3 [label="sum\nf32 []")"));
  CHECK_THAT(graph, mentions("n0 -> n2;\n  n1 -> n2;") && mentions("n2 -> n3;"));

  const TemporaryFolder folder;
  save_dot(tape, folder / "tape.dot");
  CHECK_THAT(read_file(folder / "tape.dot"), mentions("parameter\\nf32 [3]"));
  tape.gradients(loss);
  CHECK_THROWS_WITH(to_dot(tape), mentions("before gradients()"));
}
