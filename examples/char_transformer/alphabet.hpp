#pragma once

#include <tapegrad/tensor/error.hpp>

#include <map>
#include <string>
#include <vector>

/// Numbers the characters of a UTF-8 text. Bytes that are no valid UTF-8 survive the round trip.
class Alphabet {
 public:
  explicit Alphabet(std::string_view text) {
    while (!text.empty()) {
      const std::string character(take_character(text));
      if (numbers_.try_emplace(character, size()).second) characters_.push_back(character);
    }
  }

  int64_t size() const { return std::ssize(characters_); }

  std::vector<int64_t> encode(std::string_view text) const {
    std::vector<int64_t> numbers;
    while (!text.empty()) {
      const std::string_view character = take_character(text);
      const auto found = numbers_.find(character);
      if (found == numbers_.end())
        tapegrad::fail("encode", "the training text has no character \"{}\"", character);
      numbers.push_back(found->second);
    }
    return numbers;
  }

  std::string decode(const std::vector<int64_t>& numbers) const {
    std::string text;
    for (const int64_t number : numbers) text += characters_[number];
    return text;
  }

 private:
  // A character is one byte and up to three continuation bytes, which are 10xxxxxx.
  static std::string_view take_character(std::string_view& text) {
    size_t length = 1;
    while (length < std::min<size_t>(text.size(), 4) && (text[length] & 0xc0) == 0x80) ++length;
    const std::string_view character = text.substr(0, length);
    text.remove_prefix(length);
    return character;
  }

  std::map<std::string, int64_t, std::less<>> numbers_;
  std::vector<std::string> characters_;
};
