// Five optimizers race over four surfaces, on one page: `landscape [FOLDER]`.

#include <tapegrad/autograd.hpp>
#include <tapegrad/optim.hpp>
#include <tapegrad/plot/page.hpp>

#include "surfaces.hpp"

using namespace tapegrad;
using namespace landscape;

namespace {

constexpr std::array<const char*, rule_count> rule_names{"Gradient descent", "Momentum", "AdaGrad",
                                                         "RMSProp", "Adam"};

std::unique_ptr<optim::Optimizer> make_optimizer(Rule rule, const NamedTensors& point, double lr) {
  using namespace optim;
  switch (rule) {
    case descent: return std::make_unique<Sgd>(point, SgdOptions{.lr = lr});
    case momentum:
      return std::make_unique<Momentum>(point, MomentumOptions{.lr = lr, .momentum = 0.99});
    case adagrad: return std::make_unique<AdaGrad>(point, AdaGradOptions{.lr = lr});
    case rmsprop: return std::make_unique<RmsProp>(point, RmsPropOptions{.lr = lr});
    default: return std::make_unique<Adam>(point, AdamOptions{.lr = lr});
  }
}

/// [2, N]: the surface's own start, then a grid of others for a click to pick from.
Tensor starts(const Surface& surface) {
  constexpr int columns = 8;
  constexpr int rows = 6;
  std::vector<double> x{surface.start_x};
  std::vector<double> y{surface.start_y};
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      x.push_back(std::lerp(surface.x.min, surface.x.max, (column + 0.5) / columns));
      y.push_back(std::lerp(surface.y.min, surface.y.max, (row + 0.5) / rows));
    }
  }
  return stack({tensor(x), tensor(y)});
}

/// A race from each start. These rules treat every coordinate on its own, so descending the sum
/// of all the heights moves each point just as if it were alone.
std::vector<plot::Race> run_races(const Surface& surface) {
  const Tensor first_points = starts(surface);
  std::vector<plot::Race> races(first_points.size(1));
  const auto total_height = [&](const Tensor& p) { return sum(surface.height(p[0], p[1])); };
  const auto extend_paths = [&](const Tensor& points, double /*total*/) {
    const std::vector<double> coordinates = points.to_vector<double>();
    for (size_t i = 0; i < races.size(); ++i) {
      races[i].back().x.push_back(coordinates[i]);
      races[i].back().y.push_back(coordinates[races.size() + i]);
    }
  };
  for (const Rule rule : {descent, momentum, adagrad, rmsprop, adam}) {
    for (plot::Race& race : races) race.push_back({.name = rule_names[rule]});
    const auto make = [&](const NamedTensors& point) {
      return make_optimizer(rule, point, surface.rates[rule]);
    };
    const optim::Minimum end =
        optim::minimize(total_height, first_points, make,
                        {.tolerance = 0, .max_steps = surface.steps, .on_point = extend_paths});
    if (end.stop == optim::Stop::diverged) fail(surface.name, "{} diverged", rule_names[rule]);
  }
  return races;
}

plot::Figure map_of(const Surface& surface, const std::vector<plot::Race>& races) {
  const Tensor x = linspace(surface.x.min, surface.x.max, 320, DType::f64);
  const Tensor y = unsqueeze(linspace(surface.y.min, surface.y.max, 240, DType::f64), 1);
  return plot::contour_map(surface.height(x, y), races,
                           {.title = surface.title,
                            .subtitle = surface.formula,
                            .x = surface.x,
                            .y = surface.y,
                            .landmarks = surface.landmarks});
}

plot::Figure height_chart(const Surface& surface, const plot::Race& race) {
  std::vector<plot::Series> curves;
  for (const plot::Series& path : race) {
    curves.push_back({.name = path.name,
                      .x = arange(path.x.size()).to_vector<double>(),
                      .y = surface.height(tensor(path.x), tensor(path.y)).to_vector<double>()});
  }
  return plot::line_chart(
      curves, {.title = "Height at each step",
               .subtitle = fmt::format("from ({}, {})", surface.start_x, surface.start_y),
               .x_label = "step",
               .y = surface.height_axis,
               .height = 320});
}

/// Throws rather than print a lesson that the paths do not show.
void add_scores(plot::Page& page, const Surface& surface, const plot::Race& race) {
  PerRule scores{};
  std::vector<plot::Page::Row> rows;
  for (int rule = 0; rule < rule_count; ++rule) {
    scores[rule] = surface.score(race[rule]);
    rows.push_back({rule_names[rule], plot::format_number(surface.rates[rule]),
                    plot::format_number(std::round(100 * scores[rule]) / 100)});
  }
  if (!surface.shows_lesson(scores)) fail(surface.name, "the paths do not show the lesson");
  page.table({"", "rate", surface.score_name}, rows);
}

void draw(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  plot::Page page("How optimizers move");
  page.paragraph(
      "Five optimizers set out from one point and take the same number of steps; darker ground is "
      "lower. Click a map to race from the nearest dot instead. Momentum keeps 0.99 of its speed "
      "at each step. The rates are chosen to show each rule's character, not to rank them.");
  for (const Surface& surface : surfaces()) {
    const std::vector<plot::Race> races = run_races(surface);
    page.heading(surface.title);
    page.paragraph(surface.lesson);
    page.figures({map_of(surface, races), height_chart(surface, races.front())});
    add_scores(page, surface, races.front());
    map_of(surface, {races.front()}).save(folder / (surface.name + ".svg"));
  }
  page.save(folder / "landscape.html");
  fmt::print("{}\n", (folder / "landscape.html").string());
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view folder = argc > 1 ? argv[1] : "landscape";
  if (argc > 2 || folder.starts_with('-')) {
    fmt::print("usage: landscape [FOLDER]\nWrites landscape.html and a still of each map.\n");
    return folder == "--help" || folder == "-h" ? 0 : 2;
  }
  try {
    draw(folder);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
