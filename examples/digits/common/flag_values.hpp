#pragma once

#include <stdexcept>

#include "common/output.hpp"

// From the text after a flag to its value. Each of these throws BadValue if the text is none.
namespace digits {

struct BadValue : std::runtime_error {
  BadValue(const std::string& flag, const std::string& problem)
      : std::runtime_error(flag + ": " + problem) {}
};

/// T is int64_t or double. The text is always decimal: 010 is ten.
template <class T>
T parse_number(const std::string& flag, const std::string& text);

Json parse_widths(const std::string& flag, const std::string& text);
Json parse_batch_size(const std::string& flag, const std::string& text);
Json parse_source(const std::string& flag, const std::string& text);

Json parse_heading(const std::string& flag, const std::string& text);
Json parse_column(const std::string& flag, const std::string& text);
Json parse_separator(const std::string& flag, const std::string& text);
Json parse_yes_or_no(const std::string& flag, const std::string& text);
Json parse_range(const std::string& flag, const std::string& text);

}  // namespace digits
