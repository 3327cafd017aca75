#include "common/results.hpp"

#include <tapegrad/autograd/ops/losses.hpp>
#include <tapegrad/tensor/files.hpp>
#include <tapegrad/train/evaluate.hpp>

#include <nlohmann/json.hpp>

#include <cmath>

namespace digits {
namespace {

void add_scores(Json& object, const std::string& part, const Scores& scores) {
  if (scores.samples == 0) return;
  object[part + "_loss"] = scores.loss;
  object[part + "_accuracy"] = scores["accuracy"];
}

std::string two_cells(const Scores& scores) {
  return scores.samples == 0 ? "," : fmt::format("{:.6g},{:.6g}", scores.loss, scores["accuracy"]);
}

}  // namespace

Scores score(Model& model, const data::Dataset& samples) {
  if (samples.empty()) return {};
  return evaluate(model.network, cross_entropy, samples, {.metrics = {metrics::accuracy()}});
}

std::string describe_test(const Scores& test) {
  if (test.samples == 0)
    return "no test accuracy: there is no test image that differs from the training ones";
  const double accuracy = test["accuracy"];
  return fmt::format("test accuracy {:.2f}% ({} of {} wrong), loss {:.4f}", 100 * accuracy,
                     std::llround((1 - accuracy) * static_cast<double>(test.samples)), test.samples,
                     test.loss);
}

Json test_as_json(const Scores& test) {
  Json object{{"test_samples", test.samples}};
  add_scores(object, "test", test);
  return object;
}

Json epoch_as_json(const EpochRecord& epoch) {
  Json object{
      {"epoch", epoch.epoch}, {"step", epoch.step}, {"seconds", epoch.seconds}, {"lr", epoch.lr}};
  add_scores(object, "train", epoch.train);
  add_scores(object, "validation", epoch.validation);
  return object;
}

void write_metrics(const std::filesystem::path& file, const History& history, const Scores& test,
                   int64_t tested_epoch) {
  std::string table =
      "epoch,step,seconds,lr,train_loss,train_accuracy,validation_loss,validation_accuracy,"
      "test_loss,test_accuracy\n";
  for (const EpochRecord& epoch : history.epochs) {
    table += fmt::format("{},{},{:.3f},{:.6g},{},{},{}\n", epoch.epoch, epoch.step, epoch.seconds,
                         epoch.lr, two_cells(epoch.train), two_cells(epoch.validation),
                         two_cells(epoch.epoch == tested_epoch ? test : Scores{}));
  }
  write_file(file, table);
}

}  // namespace digits
