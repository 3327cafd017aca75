#include "predict/predict.hpp"

#include <tapegrad/autograd.hpp>
#include <tapegrad/data/picture.hpp>

#include <nlohmann/json.hpp>

#include <charconv>

#include "common/exit_status.hpp"
#include "common/images.hpp"
#include "common/model.hpp"
#include "common/output.hpp"
#include "common/runs.hpp"

namespace digits {
namespace {

namespace fs = std::filesystem;

constexpr const char* nothing_found = "no digit found";

struct Guess {
  std::string name;
  double confidence;
};

/// One digit: what the network saw, and what it made of it.
struct Reading {
  Tensor input;
  Guess best;
  std::vector<Guess> runners_up;
};

Reading read_input(const Model& model, const Tensor& input, int64_t top) {
  const NoGrad no_grad;
  const auto chances = softmax(model.network(unsqueeze(input, 0)), 1).to_vector<double>();
  std::vector<Guess> guesses;
  for (size_t i = 0; i < chances.size(); ++i) {
    guesses.push_back({model.architecture.classes[i], chances[i]});
  }
  std::ranges::stable_sort(guesses, std::greater(), &Guess::confidence);
  guesses.resize(std::min<size_t>(guesses.size(), top));
  return {input, guesses.at(0), {guesses.begin() + 1, guesses.end()}};
}

std::vector<Reading> read_image(const Model& model, const std::string& file,
                                const PredictOptions& options) {
  const Tensor image = data::load_picture(file);
  const Architecture& architecture = model.architecture;
  const std::string& prepare = options.prepare.empty() ? architecture.prepare : options.prepare;
  std::vector<Tensor> inputs;
  if (options.multi) {
    inputs = to_inputs(image, architecture.input, model.trained_on.style);
  } else if (const auto input =
                 to_input(image, prepare, architecture.input, model.trained_on.style)) {
    inputs = {*input};
  }
  std::vector<Reading> readings;
  for (const Tensor& input : inputs) readings.push_back(read_input(model, input, options.top));
  return readings;
}

/// A row of digits as one guess, which is right only if each of them is.
Guess whole_row(const std::vector<Reading>& readings) {
  Guess row{"", 1};
  for (const Reading& reading : readings) {
    row.name += reading.best.name;
    row.confidence *= reading.best.confidence;
  }
  return row;
}

/// What the network saw: the inputs side by side, as one image.
Tensor seen(const std::vector<Reading>& readings) {
  std::vector<Tensor> inputs;
  for (const Reading& reading : readings) inputs.push_back(reading.input);
  return cat(inputs, 2);
}

// A character is twice as tall as it is wide, so it stands for two pixels, one above the other.
std::vector<std::string> draw(const Tensor& image) {
  constexpr std::array blocks{" ", "▀", "▄", "█"};
  const int64_t height = image.size(1), width = image.size(2);
  const std::vector<float> pixels = mean(image, 0).to_vector<float>();
  const auto ink = [&](int64_t y, int64_t x) { return y < height && pixels[y * width + x] > 0.4F; };
  std::vector<std::string> lines;
  for (int64_t y = 0; y < height; y += 2) {
    std::string& line = lines.emplace_back("│");
    for (int64_t x = 0; x < width; ++x)
      line += blocks[(ink(y, x) ? 1 : 0) + (ink(y + 1, x) ? 2 : 0)];
    line += "│";
  }
  return lines;
}

// Images from several folders may share a name, and a file that is there is never replaced.
void save_seen(const Tensor& image, const fs::path& original, const fs::path& folder) {
  const std::string stem = original.stem().string();
  fs::path path = folder / (stem + ".seen.png");
  for (int copy = 2; fs::exists(path); ++copy) {
    path = folder / fmt::format("{}.seen-{}.png", stem, copy);
  }
  data::save_png(image, path);
}

std::string as_text(const Guess& guess) {
  return fmt::format("{} ({:.1f}%)", printable(guess.name), 100 * guess.confidence);
}

std::string as_text(const Reading& reading) {
  std::string text = as_text(reading.best);
  for (const Guess& other : reading.runners_up) {
    text += (&other == &reading.runners_up.front() ? "   then " : ", ") + as_text(other);
  }
  return text;
}

void print_as_text(const std::string& file, const std::vector<Reading>& readings,
                   const PredictOptions& options) {
  const std::string heading = printable(file) + ": ";
  if (readings.empty()) return print_line(heading + nothing_found);
  print_line(heading + (options.multi ? as_text(whole_row(readings)) : as_text(readings[0])));
  if (options.multi) {
    for (const Reading& reading : readings) print_line("  " + as_text(reading));
  }
  if (options.show) {
    for (const std::string& line : draw(seen(readings))) print_line("  " + line);
  }
}

// `digit` is a number where the class is one, and `class` is always text.
Json as_json(const Guess& guess) {
  int number = 0;
  std::from_chars(guess.name.data(), guess.name.data() + guess.name.size(), number);
  return {{"digit", std::to_string(number) == guess.name ? Json(number) : Json(guess.name)},
          {"class", guess.name},
          {"confidence", guess.confidence}};
}

Json as_json(const Reading& reading) {
  Json object = as_json(reading.best);
  Json& runners_up = object["runners_up"] = Json::array();
  for (const Guess& other : reading.runners_up) runners_up.push_back(as_json(other));
  return object;
}

Json without_answer(const std::string& file, std::string_view reason) {
  return {{"file", file}, {"digit", nullptr}, {"confidence", 0}, {"error", reason}};
}

Json as_json(const std::string& file, const std::vector<Reading>& readings,
             const PredictOptions& options) {
  if (readings.empty()) return without_answer(file, nothing_found);
  Json object = as_json(readings[0]);
  if (options.multi) {
    const Guess row = whole_row(readings);
    object = {{"text", row.name}, {"confidence", row.confidence}};
    for (const Reading& reading : readings) object["digits"].push_back(as_json(reading));
  }
  if (options.show) object["seen"] = draw(seen(readings));
  object["file"] = file;
  return object;
}

void predict_one(const Model& model, const std::string& file, const PredictOptions& options) {
  const std::vector<Reading> readings = read_image(model, file, options);
  if (!options.save_inputs.empty() && !readings.empty()) {
    save_seen(seen(readings), file, options.save_inputs);
  }
  if (options.json) {
    print_json(as_json(file, readings, options));
  } else {
    print_as_text(file, readings, options);
  }
}

}  // namespace

int predict(const PredictOptions& options) {
  if (options.top < 1) fail("--top", "must be 1 or more, not {}", options.top);
  const Model model = load_model(find_weights(options.weights));
  if (!options.save_inputs.empty()) make_folder(options.save_inputs);
  int status = 0;
  for (const std::string& file : options.images) {
    try {
      predict_one(model, file, options);
    } catch (const Error& error) {
      print_error(error.what());
      if (options.json) print_json(without_answer(file, error.what()));
      status = exit_failed;
    }
  }
  return status;
}

}  // namespace digits
