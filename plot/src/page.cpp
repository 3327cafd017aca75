#include <tapegrad/plot/page.hpp>
#include <tapegrad/tensor/files.hpp>

#include "colors.hpp"
#include "page_style.hpp"
#include "replay_script.hpp"
#include "text.hpp"

namespace tapegrad::plot {
namespace {

std::string block(std::string_view css_class, std::string_view content) {
  return fmt::format("<div class=\"{}\">\n{}</div>\n", css_class, content);
}

std::string joined(const std::vector<Figure>& figures) {
  std::string svg;
  for (const Figure& figure : figures) svg += figure.svg;
  return svg;
}

std::string table_row(const Page::Row& cells, std::string_view tag) {
  std::string html;
  for (const std::string& cell : cells) {
    const std::optional<Color> color = optimizer_color(cell);
    const std::string swatch =
        color ? fmt::format(R"(<i style="background:{}"></i>)", hex(*color)) : "";
    html += fmt::format("<{0}>{1}{2}</{0}>", tag, swatch, escaped(cell));
  }
  return fmt::format("<tr>{}</tr>\n", html);
}

}  // namespace

void Page::heading(std::string_view text) { body_ += fmt::format("<h2>{}</h2>\n", escaped(text)); }

void Page::paragraph(std::string_view text) { body_ += fmt::format("<p>{}</p>\n", escaped(text)); }

void Page::finding(std::string_view text) {
  body_ += fmt::format("<p class=\"finding\">{}</p>\n", escaped(text));
}

void Page::stats(const std::vector<Stat>& stats) {
  std::string tiles;
  for (const Stat& stat : stats) {
    tiles += fmt::format("<div><b>{}</b>{}</div>\n", escaped(stat.value), escaped(stat.label));
  }
  body_ += block("stats", tiles);
}

void Page::figures(const std::vector<Figure>& figures) {
  body_ += block("figures", joined(figures));
}

void Page::gallery(const std::vector<Figure>& thumbnails) {
  body_ += block("gallery", joined(thumbnails));
}

void Page::table(const Row& header, const std::vector<Row>& rows) {
  std::string html = table_row(header, "th");
  for (const Row& row : rows) {
    if (row.size() != header.size()) {
      fail("table", "a row has {} cells and the header {}", row.size(), header.size());
    }
    html += table_row(row, "td");
  }
  body_ += block("table", fmt::format("<table>\n{}</table>", html));
}

std::string Page::html() const {
  const bool has_races = body_.find(R"(<g class="race")") != std::string::npos;
  return fmt::format(
      R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<h1>{0}</h1>
{2}{3}</body>
</html>
)",
      escaped(title_), page_style, body_,
      has_races ? fmt::format("<script>{}</script>\n", replay_script) : "");
}

void Page::save(const std::filesystem::path& path) const { write_file(path, html()); }

}  // namespace tapegrad::plot
