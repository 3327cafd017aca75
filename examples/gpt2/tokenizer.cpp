#include "tokenizer.hpp"

#include <tapegrad/tensor/error.hpp>
#include <tapegrad/tensor/files.hpp>

#include <unicode/uchar.h>
#include <unicode/utf8.h>
#include <nlohmann/json.hpp>

#include <queue>

namespace gpt2 {
namespace {

using tapegrad::fail;

constexpr std::string_view end_mark = "<|endoftext|>";

// Decodes the character at `at`, and moves past it.
UChar32 next_character(std::string_view text, size_t& at) {
  const size_t start = at;
  UChar32 character = 0;
  U8_NEXT(text.data(), at, text.size(), character);
  if (character < 0)
    fail("tokenizer", "the text is not UTF-8, at {:?}; save it as UTF-8", text.substr(start, 20));
  return character;
}

enum class Kind { letter, number, space, other };

Kind next_kind(std::string_view text, size_t& at) {
  const UChar32 character = next_character(text, at);
  if ((U_GET_GC_MASK(character) & U_GC_L_MASK) != 0) return Kind::letter;
  if ((U_GET_GC_MASK(character) & U_GC_N_MASK) != 0) return Kind::number;
  return u_isUWhiteSpace(character) ? Kind::space : Kind::other;
}

// The bytes in the first word of `text`. A word is the end of a contraction, or a run of characters
// of one kind, which takes one blank before it along.
size_t word_length(std::string_view text) {
  for (const std::string_view ending : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
    if (text.starts_with(ending)) return ending.size();
  }
  size_t last = text.size() > 1 && text[0] == ' ' ? 1 : 0, end = last;
  const Kind kind = next_kind(text, end);
  for (size_t next = end; end < text.size() && next_kind(text, next) == kind; end = next)
    last = end;
  // A run of white space leaves its last character to what follows.
  return kind == Kind::space && end < text.size() && last > 0 ? last : end;
}

// The vocabulary spells each byte as a printable character: itself, or else one from U+0100 on.
std::map<UChar32, char> bytes_by_character() {
  std::map<UChar32, char> bytes;
  for (UChar32 byte = 0, spare = 0x100; byte < 0x100; ++byte) {
    const bool is_printable = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
    bytes[is_printable ? byte : spare++] = static_cast<char>(byte);
  }
  return bytes;
}

// Files write a merge as "left right" or as a list of the two.
std::pair<std::string, std::string> sides_of(const nlohmann::json& merge) {
  if (merge.is_array()) return {merge.at(0), merge.at(1)};
  const std::string both = merge;
  return {both.substr(0, both.find(' ')), both.substr(both.find(' ') + 1)};
}

}  // namespace

Tokenizer::Tokenizer(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "tokenizer.json";
  const std::string contents = tapegrad::read_file(path);
  try {
    const auto json = nlohmann::json::parse(contents);
    const nlohmann::json& vocabulary = json.at("model").at("vocab");
    const std::map<UChar32, char> byte_of = bytes_by_character();
    for (const auto& entry : vocabulary.items()) {
      std::string& bytes = bytes_of_token_[entry.value()];
      for (size_t at = 0; at < entry.key().size();)
        bytes += byte_of.at(next_character(entry.key(), at));
      if (bytes.size() == 1) token_of_byte_[static_cast<uint8_t>(bytes[0])] = entry.value();
    }
    for (const nlohmann::json& merge : json.at("model").at("merges")) {
      const auto [left, right] = sides_of(merge);
      merges_.insert({{vocabulary.at(left).get<int64_t>(), vocabulary.at(right).get<int64_t>()},
                      {merges_.size(), vocabulary.at(left + right)}});
    }
    end_of_text_ = vocabulary.at(std::string(end_mark));
    for (const nlohmann::json& added : json.at("added_tokens")) {
      if (added.at("id") != end_of_text_)
        fail("added_tokens", "it adds {}", added.at("content").dump());
    }
  } catch (const std::exception& error) {
    fail(path.string(), "it is not GPT-2's kind of tokenizer: {}", error.what());
  }
}

std::vector<int64_t> Tokenizer::encode(std::string_view text) const {
  std::vector<int64_t> tokens;
  while (true) {
    const size_t mark = text.find(end_mark);
    for (std::string_view rest = text.substr(0, mark); !rest.empty();) {
      const size_t length = word_length(rest);
      encode_word(rest.substr(0, length), tokens);
      rest.remove_prefix(length);
    }
    if (mark == std::string_view::npos) return tokens;
    tokens.push_back(end_of_text_);
    text.remove_prefix(mark + end_mark.size());
  }
}

// A linked list of the pieces and a queue of possible merges keep a very long word quick.
void Tokenizer::encode_word(std::string_view word, std::vector<int64_t>& tokens) const {
  struct Piece {
    int64_t token;  // -1 once it is merged into the one before
    size_t previous, next;
  };
  std::vector<Piece> pieces;
  for (size_t i = 0; i < word.size(); ++i)
    pieces.push_back({token_of_byte_[static_cast<uint8_t>(word[i])], i - 1, i + 1});

  const auto merge_at = [&](size_t i) -> const Merge* {
    if (i >= pieces.size() || pieces[i].next >= pieces.size()) return nullptr;
    const auto found = merges_.find({pieces[i].token, pieces[pieces[i].next].token});
    return found == merges_.end() ? nullptr : &found->second;
  };
  using RankAndPlace = std::pair<size_t, size_t>;
  std::priority_queue<RankAndPlace, std::vector<RankAndPlace>, std::greater<>> queue;
  const auto offer = [&](size_t i) {
    if (const Merge* merge = merge_at(i)) queue.emplace(merge->rank, i);
  };

  for (size_t i = 0; i < pieces.size(); ++i) offer(i);
  while (!queue.empty()) {
    const auto [rank, i] = queue.top();
    queue.pop();
    const Merge* merge = merge_at(i);
    if (merge == nullptr || merge->rank != rank) continue;  // another merge took one of its sides
    Piece &left = pieces[i], &right = pieces[left.next];
    left = {merge->result, left.previous, right.next};
    right.token = -1;
    if (left.next < pieces.size()) pieces[left.next].previous = i;
    offer(left.previous);
    offer(i);
  }
  for (size_t i = 0; i < pieces.size(); i = pieces[i].next) tokens.push_back(pieces[i].token);
}

const std::string& Tokenizer::decode(int64_t token) const {
  const auto found = bytes_of_token_.find(token);
  if (found == bytes_of_token_.end()) fail("tokenizer", "the vocabulary has no token {}", token);
  return found->second;
}

}  // namespace gpt2
