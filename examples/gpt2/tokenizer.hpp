#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace gpt2 {

/// Byte-level byte-pair encoding: text is split into words, and the bytes of each word are merged
/// into tokens, in the order in which the merges were learned.
class Tokenizer {
 public:
  /// From tokenizer.json in `folder`.
  explicit Tokenizer(const std::filesystem::path& folder);

  /// Throws unless the text is UTF-8. "<|endoftext|>" in it becomes that token.
  std::vector<int64_t> encode(std::string_view text) const;
  /// A token's bytes, which may be part of a character.
  const std::string& decode(int64_t token) const;
  int64_t end_of_text() const { return end_of_text_; }

 private:
  struct Merge {
    size_t rank;
    int64_t result;
  };

  void encode_word(std::string_view word, std::vector<int64_t>& tokens) const;

  std::map<int64_t, std::string> bytes_of_token_;
  std::array<int64_t, 256> token_of_byte_{};
  std::map<std::pair<int64_t, int64_t>, Merge> merges_;
  int64_t end_of_text_ = 0;
};

}  // namespace gpt2
