#include "download/download.hpp"

#include <tapegrad/tensor/error.hpp>
#include <tapegrad/tensor/files.hpp>
#include <tapegrad/tensor/log.hpp>
#include <tapegrad/train/progress.hpp>

#include <curl/curl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <thread>

#include "common/runs.hpp"

namespace digits {
namespace {

namespace fs = std::filesystem;
using namespace tapegrad;

/// The outcome of one attempt.
struct Reply {
  std::string body{};
  std::string problem{};
  bool may_pass = true;  // whether another attempt could go better
};

struct Transfer {
  const RemoteFile& file;
  std::string body{};
  ProgressBar bar{};
};

size_t on_bytes(char* bytes, size_t /*one*/, size_t count, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  constexpr size_t room_for_gzip = 1 << 16;
  if (transfer.body.size() + count > transfer.file.size + room_for_gzip) return 0;
  transfer.body.append(bytes, count);
  return count;
}

int on_progress(void* context, curl_off_t total, curl_off_t done, curl_off_t, curl_off_t) {
  auto& transfer = *static_cast<Transfer*>(context);
  if (transfer.bar.due()) {
    const auto bytes = static_cast<double>(done);
    transfer.bar.show(transfer.file.name, total > 0 ? bytes / static_cast<double>(total) : 0,
                      fmt::format("{:.1f} MB", bytes / 1e6));
  }
  return 0;
}

Reply get(const std::string& url, const RemoteFile& file) {
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  if (!curl) fail("download", "libcurl could not start");
  Transfer transfer{file};
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(curl.get(), option, value);
  };
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, 5L);
  set(CURLOPT_FAILONERROR, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 15L);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, 30L);
  set(CURLOPT_WRITEFUNCTION, on_bytes);
  set(CURLOPT_WRITEDATA, &transfer);
  set(CURLOPT_XFERINFOFUNCTION, on_progress);
  set(CURLOPT_XFERINFODATA, &transfer);
  set(CURLOPT_NOPROGRESS, 0L);

  const CURLcode result = curl_easy_perform(curl.get());
  if (result == CURLE_OK) return {.body = std::move(transfer.body)};
  if (result == CURLE_WRITE_ERROR) return {.problem = "it is too large", .may_pass = false};
  if (result != CURLE_HTTP_RETURNED_ERROR) return {.problem = curl_easy_strerror(result)};
  long status = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
  return {.problem = fmt::format("the server answered {}", status),
          .may_pass = status >= 500 || status == 408 || status == 429};
}

/// At most `size` bytes of what a gzip stream holds. The digest catches whatever went wrong.
std::string unpack(std::string_view packed, size_t size) {
  std::string bytes(size, '\0');
  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  stream.next_out = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_out = static_cast<uInt>(size);
  constexpr int gzip_format = 16 + MAX_WBITS;
  if (inflateInit2(&stream, gzip_format) == Z_OK) inflate(&stream, Z_FINISH);
  bytes.resize(stream.total_out);
  inflateEnd(&stream);
  return bytes;
}

bool has_digest(std::string_view bytes, const RemoteFile& file) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, "")) == file.sha256;
}

Reply get_verified(const std::string& url, const RemoteFile& file) {
  Reply reply = get(url, file);
  if (!reply.problem.empty()) return reply;
  reply.body = unpack(reply.body, file.size);
  if (!has_digest(reply.body, file)) reply.problem = "its SHA-256 digest is not the published one";
  return reply;
}

std::string fetch(const std::string& url, const RemoteFile& file, const Retries& retries) {
  auto wait = retries.first_wait;
  for (int attempt = 1;; ++attempt, wait *= 2) {
    Reply reply = get_verified(url, file);
    if (reply.problem.empty()) return std::move(reply.body);
    if (!reply.may_pass || attempt >= retries.attempts) {
      fail(url, "{}. Try again later, or another --mirror", reply.problem);
    }
    log_warning(fmt::format("{}: {}; trying again", file.name, reply.problem));
    std::this_thread::sleep_for(wait);
  }
}

}  // namespace

fs::path mnist_folder() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value != nullptr ? value : "");
  };
  fs::path cache = variable("XDG_CACHE_HOME");
  if (!cache.is_absolute()) cache = variable("HOME") / ".cache";
  if (!cache.is_absolute()) fail("cache", "set HOME or XDG_CACHE_HOME to say where it is");
  return cache / "tapegrad" / "mnist";
}

void download(const std::string& mirror, std::span<const RemoteFile> files, const fs::path& folder,
              const Retries& retries) {
  if (!mirror.starts_with("https://") && !mirror.starts_with("http://")) {
    fail("--mirror", "\"{}\" must start with https:// or http://", mirror);
  }
  make_folder(folder);
  for (const RemoteFile& file : files) {
    const fs::path path = folder / file.name;
    if (fs::exists(path) && has_digest(read_file(path), file)) {
      log_info(fmt::format("{}: already here", file.name));
      continue;
    }
    const char* slash = mirror.ends_with('/') ? "" : "/";
    write_file(path, fetch(fmt::format("{}{}{}.gz", mirror, slash, file.name), file, retries));
    log_info(fmt::format("{}: downloaded and verified", file.name));
  }
}

bool is_downloaded(std::span<const RemoteFile> files, const fs::path& folder) {
  return std::ranges::all_of(
      files, [&](const RemoteFile& file) { return fs::exists(folder / file.name); });
}

}  // namespace digits
