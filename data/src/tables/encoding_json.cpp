#include <tapegrad/data/table.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>

namespace tapegrad::data {
namespace {

constexpr std::string_view op = "TableEncoding";
constexpr int format_version = 1;

using Json = nlohmann::json;

}  // namespace

std::string TableEncoding::to_json() const try {
  Json json{{"version", format_version}, {"label", label_}, {"classes", class_names_}};
  for (const Column& column : columns_) {
    json["columns"].push_back({{"heading", column.heading},
                               {"categories", column.categories},
                               {"mean", column.mean},
                               {"stddev", column.stddev},
                               {"has_missing_flag", column.has_missing_flag}});
  }
  return json.dump();
} catch (const Json::type_error&) {
  fail(op, "the table's text is not UTF-8; from a spreadsheet, save it as \"CSV UTF-8\"");
}

TableEncoding TableEncoding::from_json(std::string_view text) try {
  const Json json = Json::parse(text);
  if (const int version = json.at("version"); version != format_version)
    fail(op, "it is of version {}, but this release reads version {}", version, format_version);
  TableEncoding encoding;
  json.at("label").get_to(encoding.label_);
  json.at("classes").get_to(encoding.class_names_);
  for (const Json& saved : json.at("columns")) {
    Column& column = encoding.columns_.emplace_back();
    saved.at("heading").get_to(column.heading);
    saved.at("categories").get_to(column.categories);
    saved.at("mean").get_to(column.mean);
    saved.at("stddev").get_to(column.stddev);
    saved.at("has_missing_flag").get_to(column.has_missing_flag);
    if (!(column.stddev > 0) || !std::ranges::is_sorted(column.categories))
      fail(op, "the saved column \"{}\" is damaged", column.heading);
  }
  return encoding;
} catch (const Json::exception& error) {
  fail(op, "this is not what `to_json` writes: {}", error.what());
}

}  // namespace tapegrad::data
