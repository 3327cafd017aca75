#pragma once

#include <tapegrad/plot/charts.hpp>

namespace tapegrad::plot {

/// A headline figure: `{"98.1%", "test accuracy"}`.
struct Stat {
  std::string value{};
  std::string label{};
};

/// One HTML file that needs no other. Each call adds a block below the last.
class Page {
 public:
  using Row = std::vector<std::string>;

  explicit Page(std::string_view title) : title_(title) {}

  void heading(std::string_view text);
  void paragraph(std::string_view text);
  /// A paragraph that stands out, for a conclusion.
  void finding(std::string_view text);
  void stats(const std::vector<Stat>& stats);
  /// Side by side where the screen has room.
  void figures(const std::vector<Figure>& figures);
  /// Rows of thumbnails from `picture`.
  void gallery(const std::vector<Figure>& thumbnails);
  void table(const Row& header, const std::vector<Row>& rows);

  std::string html() const;
  void save(const std::filesystem::path& path) const;

 private:
  std::string title_;
  std::string body_;
};

}  // namespace tapegrad::plot
