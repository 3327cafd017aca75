#include "common/file_flags.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace digits {

void FileFlags::update(const Json& object) {
  if (object.contains("label") || object.contains("label_column")) {
    label = object.value("label", "");
    label_column.reset();
  }
  if (object.contains("label_column")) label_column = object["label_column"].get<int>();
  if (object.contains("separator")) separator = object["separator"].get<std::string>()[0];
  if (object.contains("header")) header = object["header"].get<bool>();
  if (object.contains("pixel_range")) {
    const Json& range = object["pixel_range"];
    pixel_range = {range.at(0).get<double>(), range.at(1).get<double>()};
  }
  if (object.contains("transposed")) transposed = object["transposed"].get<bool>();
}

Json FileFlags::as_json() const {
  Json object = Json::object();
  if (!label.empty()) object["label"] = label;
  if (label_column) object["label_column"] = *label_column;
  if (separator) object["separator"] = std::string(1, *separator);
  if (header) object["header"] = *header;
  if (pixel_range) object["pixel_range"] = {pixel_range->low, pixel_range->high};
  if (transposed) object["transposed"] = *transposed;
  return object;
}

std::string flag_of(std::string field) {
  std::ranges::replace(field, '_', '-');
  return "--" + field;
}

std::string with_flag_names(std::string message) {
  for (const std::string field :
       {"label", "label_column", "separator", "header", "pixel_range", "transposed"}) {
    const std::string quoted = "`" + field + "`";
    for (size_t at = 0; (at = message.find(quoted, at)) != std::string::npos;) {
      message.replace(at, quoted.size(), flag_of(field));
    }
  }
  return message;
}

}  // namespace digits
