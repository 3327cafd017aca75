#include "train/report.hpp"

#include <tapegrad/autograd.hpp>
#include <tapegrad/plot.hpp>
#include <tapegrad/train.hpp>

#include <cmath>

namespace digits {
namespace {

constexpr size_t most_mistakes_shown = 27;
constexpr size_t most_curve_points = 250;
constexpr plot::Color training_color{0x0e8fa8};
constexpr plot::Color validation_color{0xea580c};

/// What the model made of one test sample.
struct Answer {
  int64_t sample, truth, guess;
  double confidence;
};

std::vector<Answer> answers_on(const data::Dataset& test, nn::Layer& network) {
  if (test.empty()) return {};
  const Tensor chances = softmax(to(predict(network, test), DType::f64), 1);
  const Tensor guesses = argmax(chances, 1, true);
  const auto truth = test.targets().to_vector<int64_t>();
  const auto guess = guesses.to_vector<int64_t>();
  const auto confidence = gather(chances, 1, guesses).to_vector<double>();
  std::vector<Answer> answers;
  for (int64_t i = 0; i < test.size(); ++i) {
    answers.push_back({i, truth[i], guess[i], std::isnan(confidence[i]) ? 0 : confidence[i]});
  }
  return answers;
}

/// Means over runs of steps: the losses of single batches are mostly noise.
plot::Series training_loss(const History& history) {
  plot::Series curve{.name = "training", .color = training_color};
  const size_t run = history.steps.size() / most_curve_points + 1;
  for (size_t first = 0; first < history.steps.size(); first += run) {
    const size_t end = std::min(first + run, history.steps.size());
    double total = 0;
    for (size_t i = first; i < end; ++i) total += history.steps[i].loss;
    curve.x.push_back(static_cast<double>(history.steps[end - 1].step));
    curve.y.push_back(total / static_cast<double>(end - first));
  }
  return curve;
}

/// Adds a curve of one score at the end of each epoch, if it was measured.
void add_epoch_curve(std::vector<plot::Series>& curves, plot::Series curve, const History& history,
                     Scores EpochRecord::*part, std::string_view score) {
  for (const EpochRecord& epoch : history.epochs) {
    if ((epoch.*part).samples == 0) continue;
    curve.x.push_back(static_cast<double>(epoch.step));
    curve.y.push_back((epoch.*part)[score]);
  }
  if (!curve.y.empty()) curves.push_back(std::move(curve));
}

std::vector<plot::Figure> curve_charts(const History& history,
                                       std::optional<double> test_accuracy) {
  const plot::Series training{.name = "training", .color = training_color};
  const plot::Series validation{.name = "validation", .color = validation_color};
  std::vector<plot::Series> losses{training_loss(history)};
  std::vector<plot::Series> accuracies;
  add_epoch_curve(losses, validation, history, &EpochRecord::validation, "loss");
  add_epoch_curve(accuracies, training, history, &EpochRecord::train, "accuracy");
  add_epoch_curve(accuracies, validation, history, &EpochRecord::validation, "accuracy");
  plot::LineChartOptions options{.title = "Accuracy of each epoch",
                                 .x_label = "step",
                                 .x = {.min = 0},
                                 .y = {.percent = true}};
  if (test_accuracy) options.guides = {{"test set, at the end", *test_accuracy}};
  return {plot::line_chart(losses, {.title = "Loss", .x_label = "step", .y = {.log = true}}),
          plot::line_chart(accuracies, options)};
}

std::vector<plot::Figure> class_charts(const std::vector<Answer>& answers,
                                       const data::ClassNames& classes) {
  std::vector<int64_t> counts(classes.size() * classes.size());
  plot::BarGroup errors;
  for (const std::string& name : classes) errors.bars.push_back({name, 0, validation_color});
  for (const Answer& answer : answers) {
    ++counts.at(answer.truth * classes.size() + answer.guess);
    if (answer.guess != answer.truth) ++errors.bars[answer.truth].value;
  }
  return {plot::confusion_matrix(reshape(tensor(counts), {classes.size(), classes.size()}),
                                 {.title = "Confusion matrix", .classes = classes}),
          plot::bar_chart({errors}, {.title = "Mistakes by true class"})};
}

/// Every nth pixel of an input that is too large for a thumbnail.
Tensor thumbnail(Tensor image) {
  const int64_t stride = (std::max(image.size(1), image.size(2)) - 1) / plot::max_picture_side + 1;
  for (const int axis : {1, 2})
    image = index_select(image, axis, arange(0, image.size(axis), stride));
  return image.size(0) == 3 ? image : image[0];
}

std::vector<plot::Figure> worst_mistakes(std::vector<Answer> mistakes, const data::Dataset& test,
                                         const data::ClassNames& classes) {
  std::ranges::stable_sort(mistakes, std::greater{}, &Answer::confidence);
  mistakes.resize(std::min(mistakes.size(), most_mistakes_shown));
  std::vector<plot::Figure> images;
  for (const Answer& mistake : mistakes) {
    images.push_back(
        plot::picture(thumbnail(test.batch(std::array{mistake.sample}).inputs[0]),
                      fmt::format("{} → {}", classes[mistake.truth], classes[mistake.guess]),
                      fmt::format("{:.1f}% sure", 100 * mistake.confidence)));
  }
  return images;
}

std::vector<plot::Stat> headline(const History& history, std::optional<double> accuracy,
                                 double wrong, double all) {
  const EpochRecord last = history.epochs.empty() ? EpochRecord{} : history.epochs.back();
  return {{accuracy ? fmt::format("{:.2f}%", 100 * *accuracy) : "none", "test accuracy"},
          {plot::format_number(wrong), fmt::format("mistakes in {}", plot::format_number(all))},
          {plot::format_number(static_cast<double>(last.step)),
           fmt::format("steps in {} epoch{}", last.epoch, last.epoch == 1 ? "" : "s")},
          {plot::format_number(last.seconds) + " s", "of training"}};
}

}  // namespace

void write_report(const std::filesystem::path& file, Model& model, const History& history,
                  const data::Dataset& test, std::string_view recipe) {
  const data::ClassNames& classes = model.architecture.classes;
  const std::vector<Answer> answers = answers_on(test, model.network);
  std::vector<Answer> mistakes = answers;
  std::erase_if(mistakes, [](const Answer& answer) { return answer.guess == answer.truth; });
  const auto wrong = static_cast<double>(mistakes.size());
  const auto all = static_cast<double>(answers.size());
  const auto accuracy = all > 0 ? std::optional(1 - wrong / all) : std::nullopt;

  plot::Page page(describe(model.architecture));
  page.paragraph(recipe);
  page.stats(headline(history, accuracy, wrong, all));
  page.heading("Training");
  page.paragraph(
      "Training figures come from the batches as the model met them, so augmentation and dropout "
      "make them look worse than the finished model is.");
  page.figures(curve_charts(history, accuracy));
  if (!accuracy) return page.save(file);
  if (std::ssize(classes) <= plot::max_classes) {
    page.heading("The test set, class by class");
    page.figures(class_charts(answers, classes));
  }
  page.heading("The most confident mistakes");
  page.paragraph(mistakes.empty() ? "There were none."
                                  : "Under each: its label → what the model took it for.");
  page.gallery(worst_mistakes(std::move(mistakes), test, classes));
  page.save(file);
}

}  // namespace digits
