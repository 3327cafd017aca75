#pragma once

#include <tapegrad/tensor/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

// Each choice that a flag offers is a row, with a `name`, of one table.
namespace digits {

template <class Table>
std::vector<std::string> names_in(const Table& table) {
  std::vector<std::string> names;
  for (const auto& row : table) names.emplace_back(row.name);
  return names;
}

template <class Table>
const auto& row_named(std::string_view name, const Table& table, const char* flag) {
  for (const auto& row : table) {
    if (row.name == name) return row;
  }
  tapegrad::fail(flag, "\"{}\" is not one of {}", name,
                 fmt::to_string(fmt::join(names_in(table), ", ")));
}

}  // namespace digits
