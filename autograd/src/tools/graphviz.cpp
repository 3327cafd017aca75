#include <tapegrad/autograd/debug.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/tensor/files.hpp>
#include <tapegrad/tensor/print.hpp>

namespace tapegrad {
namespace {

// Names come from users, and must stay text inside a quoted label.
std::string escaped(std::string_view name) {
  std::string text;
  for (const char c : name) {
    if (c == '"' || c == '\\') text += '\\';
    text += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    if (c == '&') text += "amp;";
  }
  return text;
}

std::string_view title_of(const TapeEntry& entry, const NamedTensors& names) {
  if (!entry.source.defined() || !entry.op.empty()) return entry.op;
  for (const auto& [name, tensor] : names) {
    if (tensor.is(entry.source)) return name;
  }
  return is_parameter(entry.source) ? "parameter" : "watched";
}

}  // namespace

std::string to_dot(const Tape& tape, const NamedTensors& names) {
  const std::vector<TapeEntry> entries = tape.entries();
  std::string text =
      "digraph tape {\n  node [shape=box, style=\"rounded,filled\", fillcolor=white, "
      "fontname=Helvetica];\n";
  for (size_t i = 0; i < entries.size(); ++i) {
    const TapeEntry& entry = entries[i];
    text += fmt::format("  n{} [label=\"{}\\n{} {}\"{}];\n", i, escaped(title_of(entry, names)),
                        entry.dtype, entry.shape,
                        entry.source.defined() ? ", fillcolor=lightblue" : "");
    for (const size_t input : entry.inputs) text += fmt::format("  n{} -> n{};\n", input, i);
  }
  return text + "}\n";
}

void save_dot(const Tape& tape, const std::filesystem::path& path, const NamedTensors& names) {
  write_file(path, to_dot(tape, names));
}

}  // namespace tapegrad
