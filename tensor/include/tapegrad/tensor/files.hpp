#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace tapegrad {

/// Every byte of a file. Throws an Error that names the file and the cause.
std::string read_file(const std::filesystem::path& path);

/// Replaces a file, atomically and durably: whatever happens, `path` holds either all of the old
/// contents or all of the new. Links are followed and a read-only file is refused, as in an
/// ordinary write; a device, a pipe or /dev/stdout is written to, not replaced.
void write_file(const std::filesystem::path& path, std::string_view contents);
/// The same, for contents that come in pieces.
void write_file(const std::filesystem::path& path, std::span<const std::string_view> pieces);

}  // namespace tapegrad
