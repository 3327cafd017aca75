#include "download/download.hpp"

#include <tapegrad/tensor/error.hpp>
#include <tapegrad/tensor/files.hpp>
#include <tapegrad/tensor/log.hpp>
#include <tapegrad/tensor/reader.hpp>
#include <tapegrad/train/progress.hpp>

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "common/digests.hpp"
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
  std::chrono::seconds retry_after{};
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
  curl_off_t retry_after = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RETRY_AFTER, &retry_after);
  return {.problem = fmt::format("the server answered {}", status),
          .may_pass = status >= 500 || status == 408 || status == 429,
          .retry_after = std::chrono::seconds(std::max<curl_off_t>(retry_after, 0))};
}

Reply get_verified(const std::string& url, const RemoteFile& file) {
  Reply reply = get(url, file);
  if (!reply.problem.empty()) return reply;
  try {
    io::Reader packed = io::Reader::of_bytes("unpacking", reply.body);
    packed.inflate_if_gzipped();
    std::string bytes = packed.read_up_to(file.size);
    if (sha256(bytes) == file.sha256) return {.body = std::move(bytes)};
    return {.problem = "its SHA-256 digest is not the published one"};
  } catch (const Error& damage) {
    return {.problem = damage.what()};
  }
}

std::string fetch(const std::string& url, const RemoteFile& file, const Retries& retries) {
  auto wait = retries.first_wait;
  for (int attempt = 1;; ++attempt, wait *= 2) {
    Reply reply = get_verified(url, file);
    if (reply.problem.empty()) return std::move(reply.body);
    if (!reply.may_pass || attempt >= retries.attempts) {
      fail(url, "{}. Try again later, or another --mirror", reply.problem);
    }
    if (reply.retry_after > retries.longest_wait) {
      fail(url, "{}, and asks to wait {} seconds. Try again then, or another --mirror",
           reply.problem, reply.retry_after.count());
    }
    const auto pause = std::max<std::chrono::milliseconds>(wait, reply.retry_after);
    log_warning(fmt::format("{}: {}; trying again in {:g} s", file.name, reply.problem,
                            std::chrono::duration<double>(pause).count()));
    retries.sleep(pause);
  }
}

}  // namespace

void download(const std::string& mirror, std::span<const RemoteFile> files, const fs::path& folder,
              const Retries& retries) {
  if (!mirror.starts_with("https://") && !mirror.starts_with("http://")) {
    fail("--mirror", "\"{}\" must start with https:// or http://", mirror);
  }
  make_folder(folder);
  for (const RemoteFile& file : files) {
    const fs::path path = folder / file.name;
    if (fs::exists(path) && sha256(read_file(path)) == file.sha256) {
      log_info(fmt::format("{}: already here", file.name));
      continue;
    }
    const char* slash = mirror.ends_with('/') ? "" : "/";
    write_file(path, fetch(fmt::format("{}{}{}.gz", mirror, slash, file.name), file, retries));
    log_info(fmt::format("{}: downloaded and verified", file.name));
  }
}

}  // namespace digits
