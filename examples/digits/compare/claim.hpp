#pragma once

#include <optional>

#include "compare/runs.hpp"

// A much-repeated claim: that on 10,000 digits Adam lifts training accuracy from mini-batch
// descent's 79% to 94%, in a third of the steps.
namespace digits {

inline constexpr int64_t claimed_samples = 10'000;
inline constexpr double claimed_for_descent = 0.79;
inline constexpr double claimed_for_adam = 0.94;

enum class Verdict {
  holds,         ///< Adam reaches 94%, at least 15 points above descent
  smaller_lead,  ///< Adam leads by a point or more, but short of that
  level,         ///< they end within a point
  reversed,      ///< descent leads
};
std::string_view to_string(Verdict verdict);

/// Descent, and Adam with a third of its steps, both watched on their training samples.
struct Trial {
  std::string name{};
  Run descent{}, adam{};

  /// Adam's final accuracy less descent's. A run that diverged counts as 0.
  double lead() const;
  Verdict verdict() const;
  /// What happened, in a few sentences made from the numbers.
  std::string finding() const;
};

/// The step of the first reading at or above `accuracy`.
std::optional<int64_t> steps_to_reach(const Run& run, double accuracy);

struct ClaimTest {
  Method descent{}, adam{};
  Sweep descent_sweep{}, adam_sweep{};
  std::vector<Trial> trials{};  ///< two at equal rates, then one with each at its best

  /// What the trials say together, in a sentence.
  std::string conclusion() const;
  /// Why the trials may not settle it: too few digits, or a best rate at the edge of its sweep.
  std::vector<std::string> caveats() const;
};

ClaimTest test_claim(const Lab& lab);

}  // namespace digits
