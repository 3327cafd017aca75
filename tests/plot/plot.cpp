#include <tapegrad/autograd.hpp>
#include <tapegrad/plot/contours.hpp>
#include <tapegrad/plot/page.hpp>
#include <tapegrad/tensor/files.hpp>

#include <cmath>
#include <limits>
#include <set>
#include <sstream>

#include "support/testing.hpp"

using namespace tapegrad;

namespace {

constexpr double missing = std::numeric_limits<double>::quiet_NaN();
constexpr double endless = std::numeric_limits<double>::infinity();
constexpr plot::Color red{0xff0000};
using Strings = std::vector<std::string>;

bool has(const std::string& text, std::string_view part) { return text.find(part) != text.npos; }

/// The elements of `svg` that contain `part`, each up to the next tag.
Strings elements_with(const std::string& svg, std::string_view part) {
  Strings found;
  std::istringstream stream(svg);
  for (std::string element; std::getline(stream, element, '<');) {
    if (has(element, part)) found.push_back(element);
  }
  return found;
}

std::string attribute(const std::string& element, const std::string& name) {
  const size_t first = element.find(" " + name + "=\"") + name.size() + 3;
  return element.substr(first, element.find('"', first) - first);
}

double number(const std::string& element, const std::string& name) {
  return std::stod(attribute(element, name));
}

/// The labels of the y axis, upwards.
Strings y_labels(const plot::Figure& figure) {
  Strings labels;
  for (const std::string& text : elements_with(figure.svg, R"(text-anchor="end")")) {
    labels.push_back(text.substr(text.find('>') + 1));
  }
  return labels;
}

struct Pixel {
  double x = 0, y = 0;
};
using Stretch = std::vector<Pixel>;

/// The corners of a path, a list for each unbroken stretch.
std::vector<Stretch> stretches_of(const std::string& element) {
  std::vector<Stretch> stretches;
  std::istringstream data(attribute(element, "d").substr(1));
  for (std::string moves; std::getline(data, moves, 'M');) {
    std::replace(moves.begin(), moves.end(), 'l', ' ');
    std::istringstream numbers(moves);
    Stretch& stretch = stretches.emplace_back();
    for (Pixel pen, move; numbers >> move.x >> move.y;) {
      stretch.push_back(pen = {pen.x + move.x, pen.y + move.y});
    }
  }
  return stretches;
}

std::vector<Stretch> red_line(const plot::Figure& figure) {
  return stretches_of(elements_with(figure.svg, R"(stroke="#ff0000")").at(0));
}

double label_level(const plot::Figure& figure, const std::string& label) {
  return number(elements_with(figure.svg, R"(text-anchor="end">)" + label).at(0), "y");
}

bool all_numbers_finite(const plot::Figure& figure) {
  return !has(figure.svg, "nan") && !has(figure.svg, "inf");
}

/// x² + y², for x and y from -1 to 1.
Tensor bowl() {
  const Tensor line = linspace(-1, 1, 81, DType::f64);
  return square(line) + square(unsqueeze(line, 1));
}

}  // namespace

TEST_CASE("plot: ticks fall on round values") {
  const auto labels = [](std::vector<double> y, const plot::AxisOptions& axis = {}) {
    return y_labels(plot::line_chart({{.y = std::move(y)}}, {.y = axis}));
  };
  CHECK(labels({0, 0.7}, {.max = 0.7}) ==
        Strings{"0", "0.1", "0.2", "0.3", "0.4", "0.5", "0.6", "0.7"});
  CHECK(labels({-23000, 41000}) == Strings{"-20k", "-10k", "0", "10k", "20k", "30k", "40k"});
  CHECK(labels({0.958, 0.991}, {.percent = true}).at(1) == "96.5%");
  CHECK(labels({1e-5, 1}, {.log = true}) == Strings{"1e-5", "0.0001", "0.001", "0.01", "0.1", "1"});
  CHECK(labels({0.1, 2.3}, {.log = true}) == Strings{"0.1", "0.2", "0.5", "1", "2"});
}

TEST_CASE("plot: points lie level with their ticks") {
  for (const bool log : {false, true}) {
    const plot::Figure chart =
        plot::line_chart({{.y = {10, 50, 20}, .color = red}}, {.y = {.log = log, .max = 90}});
    const Stretch line = red_line(chart).at(0);
    REQUIRE(line.size() == 3);
    CHECK(std::abs(line[0].y - label_level(chart, "10")) < 0.11);
    CHECK(std::abs(line[1].y - label_level(chart, "50")) < 0.11);
    CHECK(std::abs(line[2].y - label_level(chart, "20")) < 0.11);
    CHECK(std::abs(line[1].x - (line[0].x + line[2].x) / 2) < 0.11);
  }
}

TEST_CASE("plot: what cannot be drawn leaves a gap") {
  const plot::Series series{.y = {1, 2, missing, 3, -endless, 1, 0, 4}, .color = red};
  CHECK(red_line(plot::line_chart({series})).size() == 3);
  CHECK(red_line(plot::line_chart({series}, {.y = {.log = true}})).size() == 4);
  CHECK(has(plot::line_chart({}).svg, "no data"));
  CHECK(has(plot::line_chart({{.name = "empty"}, {.y = {missing}}}).svg, "no data"));
}

TEST_CASE("plot: any range of values gives an axis") {
  const std::vector<std::vector<double>> ranges{{},
                                                {0},
                                                {5, 5},
                                                {1, 1 + 1e-15},
                                                {1e-320, 2e-320},
                                                {1e-299, 1e299},
                                                {9e299, 9e299},
                                                {-1.7e308, 1.7e308},
                                                {-3, -2},
                                                {1e9, 1e9 + 10}};
  for (const std::vector<double>& range : ranges) {
    for (const plot::AxisOptions& axis :
         {plot::AxisOptions{}, {.log = true}, {.min = 100}, {.max = -100}}) {
      const plot::Figure chart =
          plot::line_chart({{.x = range, .y = range}}, {.x = axis, .y = axis});
      const Strings labels = y_labels(chart);
      CAPTURE(range, labels);
      CHECK(all_numbers_finite(chart));
      CHECK((labels.size() >= 2 && labels.size() <= 10));
      CHECK(std::set(labels.begin(), labels.end()).size() == labels.size());
    }
  }
}

TEST_CASE("plot: a long series stays small and keeps its peaks") {
  plot::Series series{.y = rand({300'000}, DType::f64, RandomStream(1)).to_vector<double>(),
                      .color = red};
  for (size_t i = 0; i < series.y.size(); i += 2) series.y[i] = missing;
  series.y[123'457] = 6;
  const plot::Figure chart = plot::line_chart({series});
  CHECK(chart.svg.size() < 50'000);
  double top = endless;
  for (const Stretch& stretch : red_line(chart)) {
    for (const Pixel& corner : stretch) top = std::min(top, corner.y);
  }
  CHECK(std::abs(top - label_level(chart, "6")) < 0.11);
}

TEST_CASE("plot: an optimizer has one colour everywhere") {
  const std::string adam = fmt::format("#{:06x}", plot::optimizer_color("adam").value().rgb);
  plot::Page page("");
  page.table({""}, {{"Adam"}});
  CHECK(has(page.html(), adam));
  CHECK(has(plot::line_chart({{.name = "other"}, {.name = "Adam"}}).svg, adam));
  CHECK(has(plot::bar_chart({{.bars = {{"ADAM", 1}}}}).svg, adam));
  CHECK(has(plot::contour_map(bowl(), {{{"Adam", {0}, {0}}}}).svg, adam));
  CHECK_FALSE(has(plot::line_chart(std::vector<plot::Series>(20, {.y = {1}})).svg, adam));
}

TEST_CASE("plot: bars are as long as their values") {
  const std::vector<plot::BarGroup> groups{
      {"small", {{"a", 1, red}, {"b", 4, red}, {"c", missing}}, " ms"},
      {"large", {{"a", 8000, red}}}};
  const auto lengths = [&](bool shared_scale) {
    std::vector<double> result;
    const plot::Figure chart = plot::bar_chart(groups, {.shared_scale = shared_scale});
    for (const std::string& bar : elements_with(chart.svg, "#ff0000")) {
      result.push_back(number(bar, "width"));
    }
    return result;
  };
  CHECK(std::abs(4 * lengths(false).at(0) - lengths(false).at(1)) < 0.3);
  CHECK(lengths(false).at(1) == lengths(false).at(2));
  CHECK(lengths(true).at(1) < 1);
  for (const char* text : {">4 ms<", ">8,000<", ">n/a<"}) {
    CHECK(has(plot::bar_chart(groups).svg, text));
  }
  CHECK(all_numbers_finite(plot::bar_chart({{.bars = {{"zero", 0}}}})));
}

TEST_CASE("plot: the contours of a round bowl are circles") {
  const plot::Figure map = plot::contour_map(bowl(), {{{.x = {0, 1}, .y = {0, 1}, .color = red}}},
                                             {.x = {-1, 1}, .y = {-1, 1}});
  const Pixel center = red_line(map).at(0).at(0);
  const Pixel corner = red_line(map).at(0).at(1);
  const Strings bands = elements_with(map.svg, R"(z" fill)");
  REQUIRE(bands.size() > 8);
  for (size_t i = bands.size() - 8; i < bands.size(); ++i) {  // those clear of the edges
    const std::vector<Stretch> loops = stretches_of(bands[i]);
    REQUIRE(loops.size() == 1);
    std::set<double> radii;
    for (const Pixel& at : loops[0]) {
      radii.insert(std::hypot((at.x - center.x) / (corner.x - center.x),
                              (at.y - center.y) / (corner.y - center.y)));
    }
    CHECK(loops[0].size() >= 8);
    CHECK(*radii.rbegin() - *radii.begin() < 0.005);
  }
}

TEST_CASE("plot: a map's rows run upwards and its columns to the right") {
  const plot::Figure map = plot::contour_map(
      square(linspace(0, 1, 41) - 0.75) + square(unsqueeze(linspace(0, 1, 21), 1) - 0.25),
      {{{.x = {0.75}, .y = {0.25}, .color = red}}});
  const Pixel lowest = red_line(map).at(0).at(0);
  const Stretch innermost = stretches_of(elements_with(map.svg, R"(z" fill)").back()).at(0);
  for (const Pixel& at : innermost) CHECK(std::hypot(at.x - lowest.x, at.y - lowest.y) < 25);
}

TEST_CASE("plot: a race keeps each path's timing, and ends it at a NaN") {
  plot::Series path{.color = red};
  for (int step = 0; step <= 100; ++step) {  // moves for 30 steps, then rests
    path.x.push_back(std::min(step, 30) / 40.0);
    path.y.push_back(step == 91 ? missing : 0.5);
  }
  const plot::Figure map = plot::contour_map(bowl(), {{path}, {path}, {}});
  CHECK(attribute(elements_with(map.svg, "data-steps").at(0), "data-steps") == "30 60");
  CHECK(elements_with(map.svg, R"(class="race")").size() == 2);
  CHECK(elements_with(map.svg, R"(display="none")").size() == 1);

  plot::Page page("");
  CHECK_FALSE(has(page.html(), "<script"));
  page.figures({map});
  CHECK(has(page.html(), "<script"));
}

TEST_CASE("plot: a map copes with flat, missing and extreme heights") {
  for (const Tensor& heights :
       {zeros({2, 2}), full({3, 3}, missing), log(bowl() - 0.5), randn({9, 9}),
        tensor({{-1.7e308, 1.7e308}, {endless, 0.0}}, DType::f64)}) {
    CHECK(all_numbers_finite(plot::contour_map(heights)));
  }
}

TEST_CASE("plot: a confusion matrix has true classes in rows") {
  const plot::Figure matrix =
      plot::confusion_matrix(tensor({{50, 7}, {0, 60}}), {.classes = {"cat", "dog"}});
  const std::string mistakes = elements_with(matrix.svg, ">7").at(0);
  CHECK(number(mistakes, "y") == number(elements_with(matrix.svg, R"("end">cat)").at(0), "y"));
  CHECK(number(mistakes, "x") == number(elements_with(matrix.svg, R"("middle">dog)").at(0), "x"));
  CHECK(all_numbers_finite(plot::confusion_matrix(zeros({3, 3}, DType::i64))));
}

TEST_CASE("plot: a picture has each pixel in its place") {
  const auto runs = [](const plot::Figure& picture, const char* color) {
    return attribute(elements_with(picture.svg, color).at(0), "d");
  };
  const Tensor grey = tensor({{0.0, 0.2, 0.2}, {0.2, 7.0, missing}});
  CHECK(runs(plot::picture(grey), "#333333") == "M1 0h2M0 1h1");
  CHECK(runs(plot::picture(grey), "#ffffff") == "M1 1h1");
  CHECK(runs(plot::picture(grey), "#000000") == "M0 0h1M2 1h1");
  CHECK(runs(plot::picture(tensor({{{1, 9}}, {{2, 9}}, {{3, 9}}}, DType::u8)), "#010203") ==
        "M0 0h1");
}

TEST_CASE("plot: text stays text") {
  const std::string text = "<u>&\"'";
  const plot::Series series{text, {0}, {0}};
  plot::Page page(text);
  page.heading(text);
  page.paragraph(text);
  page.finding(text);
  page.stats({{text, text}});
  page.table({text}, {{text}});
  page.gallery({plot::picture(zeros({1, 1}), text, text)});
  page.figures({plot::line_chart({series}, {text, text, text, text, {}, {}, {{text, 0}}}),
                plot::bar_chart({{text, {{text, 1}}, text}}, {text, text}),
                plot::confusion_matrix(ones({1, 1}), {text, {text}}),
                plot::contour_map(bowl(), {{series}},
                                  {.title = text, .subtitle = text, .landmarks = {{text, 0, 0}}})});
  CHECK_FALSE(has(page.html(), "<u>"));
  CHECK(has(page.html(), "<h1>&lt;u&gt;&amp;&quot;&#39;</h1>"));

  // Control characters and broken UTF-8 would make a browser refuse the whole SVG file.
  const plot::Figure chart = plot::line_chart({}, {.title = "é数\x01-\xff-\xc0\xbc-\xe6\x95"});
  CHECK(has(chart.svg, ">é数\ufffd-\ufffd-\ufffd\ufffd-\ufffd\ufffd<"));
  CHECK(has(plot::line_chart({{.name = std::string(500, 'w')}}).svg, "w…<"));
}

TEST_CASE("plot: bad input is refused by name") {
  CHECK_THROWS_WITH(plot::line_chart({{"loss", {1}, {1, 2}}}),
                    "line_chart: series 'loss' has 1 x values and 2 y values");
  CHECK_THROWS_AS(plot::line_chart({}, {.y = {.log = true, .min = 0}}), Error);
  CHECK_THROWS_AS(plot::line_chart({}, {.x = {.min = 2, .max = 1}}), Error);
  CHECK_THROWS_AS(plot::line_chart({}, {.width = 0}), Error);
  CHECK_THROWS_AS(plot::bar_chart({{.bars = {{"debt", -1}}}}), Error);
  CHECK_THROWS_AS(plot::contour_map(zeros({5})), Error);
  CHECK_THROWS_AS(plot::contour_map(bowl(), {}, {.x = {1, 1}}), Error);
  CHECK_THROWS_AS(plot::confusion_matrix(zeros({2, 3})), Error);
  CHECK_THROWS_AS(plot::confusion_matrix(zeros({101, 101})), Error);
  CHECK_THROWS_AS(plot::confusion_matrix(zeros({2, 2}), {.classes = {"one"}}), Error);
  CHECK_THROWS_AS(plot::picture(zeros({2, 4, 4})), Error);
  CHECK_THROWS_AS(plot::picture(zeros({129, 4})), Error);
  CHECK_THROWS_AS(plot::Page("").table({"a"}, {{"b"}, {}}), Error);
}

TEST_CASE("plot: figures and pages are saved as they are") {
  const testing::TemporaryFolder folder;
  const plot::Figure chart = plot::line_chart({{.y = {1, 2}}});
  plot::Page page("Title");
  page.figures({chart});
  chart.save(folder / "chart.svg");
  page.save(folder / "page.html");
  CHECK(read_file(folder / "chart.svg") == chart.svg);
  CHECK(has(read_file(folder / "page.html"), chart.svg));
}
