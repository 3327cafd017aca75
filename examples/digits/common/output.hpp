#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>

// Results go to stdout; progress and errors go to stderr, through `log_info`.
namespace digits {

using Json = nlohmann::json;

/// JSON text, with a replacement character for bytes that are not UTF-8, as a file name may have.
std::string to_text(const Json& value, int indent = -1);

/// `text` if it is UTF-8. Otherwise each byte beyond ASCII is spelt out, as in `caf\xe9`.
std::string as_utf8(const std::string& text);

/// One line on stdout.
void print_line(std::string_view line);
void print_json(const Json& object);

/// `text` with a question mark for each control character, so that it cannot steer a terminal.
std::string printable(std::string_view text);

/// `text` as one word of a shell command, in quotes if it needs them.
std::string shell_word(std::string_view text);

/// One line on stderr.
void print_error(std::string_view message);

}  // namespace digits
