#pragma once

#include <tapegrad/plot/page.hpp>

#include "compare/claim.hpp"

namespace digits {

inline constexpr std::string_view comparison_title = "Optimizers on digits";

struct Comparison {
  std::vector<Entrant> optimizers{};
  std::vector<Entrant> batch_sizes{};
  ClaimTest claim{};
};

plot::Page comparison_page(const Lab& lab, const Comparison& comparison);

}  // namespace digits
