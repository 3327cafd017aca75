#include <tapegrad/autograd/debug.hpp>
#include <tapegrad/tensor/files.hpp>
#include <tapegrad/tensor/print.hpp>

#include "engine/recording.hpp"

namespace tapegrad {
namespace {

using detail::Node;
using detail::Recording;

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

std::string_view title_of(const Node& node, const Recording& recording, const NamedTensors& names) {
  if (!node.op.empty()) return node.op;
  for (const auto& [name, tensor] : names) {
    if (tensor.is(node.tensor)) return name;
  }
  return recording.tracks_as_parameter(node.tensor) ? "parameter" : "watched";
}

}  // namespace

std::string to_dot(const Tape& tape, const NamedTensors& names) {
  const Recording& recording = tape.recording();
  if (!recording.is_open) {
    fail("to_dot", "this tape has already given its gradients; draw it before gradients()");
  }
  std::string text =
      "digraph tape {\n  node [shape=box, style=\"rounded,filled\", fillcolor=white, "
      "fontname=Helvetica];\n";
  for (size_t i = 0; i < recording.nodes.size(); ++i) {
    const Node& node = recording.nodes[i];
    text += fmt::format("  n{} [label=\"{}\\n{} {}\"{}];\n", i,
                        escaped(title_of(node, recording, names)), node.dtype, node.shape,
                        node.reported ? ", fillcolor=lightblue" : "");
    for (uint32_t input = 0; input < node.input_count; ++input) {
      const uint32_t from = recording.input_of(node, input);
      if (from != Recording::untracked) text += fmt::format("  n{} -> n{};\n", from, i);
    }
  }
  return text + "}\n";
}

void save_dot(const Tape& tape, const std::filesystem::path& path, const NamedTensors& names) {
  write_file(path, to_dot(tape, names));
}

}  // namespace tapegrad
