#include "ops/einsum_equation.hpp"

#include <tapegrad/tensor/print.hpp>

namespace tapegrad {
namespace {

constexpr std::string_view op = "einsum", ellipsis = "...", digits = "76543210";
static_assert(digits.size() == max_rank);

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// The letters of one operand, or of the output, and where among them an ellipsis stands.
struct Subscripts {
  Subscripts(std::string_view part, std::string_view equation)
      : letters(part), ellipsis_at(part.find(ellipsis)) {
    if (has_ellipsis()) letters.erase(ellipsis_at, ellipsis.size());
    if (!std::ranges::all_of(letters, is_letter))
      fail(op, R"(in "{}", "{}" may hold only letters and one "...")", equation, part);
  }

  bool has_ellipsis() const { return ellipsis_at != std::string::npos; }

  std::string labels(size_t ellipsis_axes) const {
    if (!has_ellipsis()) return letters;
    return std::string(letters).insert(ellipsis_at, digits.substr(digits.size() - ellipsis_axes));
  }

  std::string letters;
  size_t ellipsis_at;
};

std::string letters_that_occur_once(const std::string& labels) {
  std::string letters;
  for (const char label : labels) {
    if (is_letter(label) && labels.find(label) == labels.rfind(label)) letters += label;
  }
  std::ranges::sort(letters);
  return letters;
}

}  // namespace

Equation::Equation(std::string_view text, const std::vector<Tensor>& operands) {
  std::string packed(text);
  std::erase(packed, ' ');
  const size_t arrow = packed.find("->");
  std::string_view rest = std::string_view(packed).substr(0, arrow);
  if (const auto count = std::ranges::count(rest, ',') + 1; count != std::ssize(operands))
    fail(op, R"("{}" is for {} operands, but {} were given)", text, count, operands.size());

  std::string all;
  size_t ellipsis_axes = 0;
  for (const Tensor& operand : operands) {
    const std::string_view part = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    const Subscripts subscripts(part, text);
    const int64_t unnamed = operand.dim() - std::ssize(subscripts.letters);
    if (unnamed < 0 || (unnamed > 0 && !subscripts.has_ellipsis())) {
      fail(op, R"(in "{}", "{}" does not fit the axes of operand {}, which is {})", text, part,
           inputs.size(), operand.shape());
    }
    ellipsis_axes = std::max<size_t>(ellipsis_axes, unnamed);
    all += inputs.emplace_back(subscripts.labels(unnamed));
  }

  const std::string wanted = arrow != std::string::npos
                                 ? packed.substr(arrow + 2)
                                 : std::string(ellipsis) + letters_that_occur_once(all);
  output = Subscripts(wanted, text).labels(ellipsis_axes);
  if (output.size() > max_rank)
    fail(op, R"(the output of "{}" has more than {} axes)", text, max_rank);
  for (const char label : output) {
    if (!has(all, label))
      fail(op, R"(in "{}", no operand has the output's letter {})", text, label);
    if (output.find(label) != output.rfind(label))
      fail(op, R"(in "{}", the output has the letter {} twice)", text, label);
  }
}

}  // namespace tapegrad
