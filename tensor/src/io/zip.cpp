#include "io/zip.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "io/bytes.hpp"

namespace tapegrad::io {
namespace {

// A record of the archive. The offsets of its fields are those of PKWARE's APPNOTE.TXT.
class Record {
 public:
  Record(std::string_view archive, uint64_t start, std::string_view signature, const Reader& errors)
      : bytes_(archive.substr(std::min<uint64_t>(start, archive.size()))), errors_(errors) {
    if (!bytes_.starts_with(signature)) refuse();
  }

  std::string_view text(uint64_t offset, uint64_t size) const {
    if (offset > bytes_.size() || size > bytes_.size() - offset) refuse();
    return bytes_.substr(offset, size);
  }
  uint64_t number(uint64_t offset, uint64_t size) const {
    return little_endian(text(offset, size));
  }

 private:
  [[noreturn]] void refuse() const { errors_.refuse("the zip archive is damaged or cut short"); }

  std::string_view bytes_;
  const Reader& errors_;
};

// The stored size and the place of an entry. One that needs over 32 bits is in an extra field.
std::pair<uint64_t, uint64_t> size_and_place(const Record& entry) {
  std::array fields{entry.number(24, 4), entry.number(20, 4), entry.number(42, 4)};
  const uint64_t extras = 46 + entry.number(28, 2), end = extras + entry.number(30, 2);
  for (uint64_t at = extras; at + 4 <= end; at += 4 + entry.number(at + 2, 2)) {
    if (entry.number(at, 2) != 1) continue;
    uint64_t next = at + 4;
    for (uint64_t& field : fields) {
      if (field == 0xFFFFFFFF) field = entry.number(std::exchange(next, next + 8), 8);
    }
  }
  return {fields[1], fields[2]};
}

}  // namespace

std::vector<ZipEntry> list_zip(std::string_view archive, const Reader& errors) {
  const size_t end_place = archive.rfind("PK\5\6");
  const Record end(archive, end_place, "PK\5\6", errors);
  uint64_t count = end.number(10, 2), place = end.number(16, 4);
  if (end_place >= 20 && archive.substr(end_place - 20).starts_with("PK\6\7")) {
    const Record end64(archive, little_endian(archive.substr(end_place - 12, 8)), "PK\6\6", errors);
    count = end64.number(32, 8);
    place = end64.number(48, 8);
  }

  std::vector<ZipEntry> entries;
  for (uint64_t total_size = 0; entries.size() < count;) {
    const Record entry(archive, place, "PK\1\2", errors);
    const std::string_view name = entry.text(46, entry.number(28, 2));
    const uint64_t method = entry.number(10, 2);
    if ((method != 0 && method != 8) || entry.number(8, 2) % 2 != 0)
      errors.refuse(fmt::format("{:?} is encrypted, or not compressed with deflate", name));
    const auto [size, start] = size_and_place(entry);
    const Record file(archive, start, "PK\3\4", errors);
    entries.push_back({name, file.text(30 + file.number(26, 2) + file.number(28, 2), size),
                       method == 8, static_cast<uint32_t>(entry.number(16, 4))});
    // Entries that share their bytes could inflate without bound.
    total_size += size;
    if (total_size > archive.size()) errors.refuse("the zip archive's entries overlap");
    place += 46 + name.size() + entry.number(30, 2) + entry.number(32, 2);
  }
  return entries;
}

}  // namespace tapegrad::io
