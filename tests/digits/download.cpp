#include "download/download.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "program.hpp"

using namespace digits;
using namespace digits::testing;
using namespace std::string_literals;

namespace {

/// A server on the loopback address that gives these replies in turn, and the last one again.
class Mirror {
 public:
  explicit Mirror(std::vector<std::string> replies) : replies_(std::move(replies)) {
    setenv("no_proxy", "*", 1);
    address_.sin_family = AF_INET;
    address_.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto* address = reinterpret_cast<sockaddr*>(&address_);
    socklen_t size = sizeof address_;
    REQUIRE(bind(listener_, address, size) == 0);
    REQUIRE(listen(listener_, 8) == 0);
    REQUIRE(getsockname(listener_, address, &size) == 0);
    server_ = std::thread([this] { serve(); });
  }
  ~Mirror() {
    shutdown(listener_, SHUT_RDWR);
    server_.join();
    close(listener_);
  }

  std::string url() const {
    return fmt::format("http://127.0.0.1:{}/files", ntohs(address_.sin_port));
  }
  size_t requests() const { return requests_; }

 private:
  void serve() {
    for (int client = 0; (client = accept(listener_, nullptr, nullptr)) >= 0; close(client)) {
      std::string request;
      for (char byte = 0; !request.ends_with("\r\n\r\n") && recv(client, &byte, 1, 0) == 1;) {
        request += byte;
      }
      const std::string& reply = replies_[std::min(requests_++, replies_.size() - 1)];
      if (request.starts_with("GET /files/"))
        send(client, reply.data(), reply.size(), MSG_NOSIGNAL);
    }
  }

  std::vector<std::string> replies_;
  int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address_{};
  std::atomic<size_t> requests_ = 0;
  std::thread server_;
};

std::string reply(int status, const std::string& body = "", const std::string& header = "") {
  return fmt::format("HTTP/1.1 {} -\r\n{}Content-Length: {}\r\nConnection: close\r\n\r\n{}", status,
                     header, body.size(), body);
}

// "abc", whose digest is the first example of the SHA-256 standard, and `printf abc | gzip -n`.
constexpr std::array abc{
    RemoteFile{"abc", 3, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}};
const std::string packed_abc =
    "\x1f\x8b\x08\0\0\0\0\0\0\x03\x4b\x4c\x4a\x06\0\xc2\x41\x24\x35\x03\0\0\0"s;

const Retries without_waiting{.first_wait = {}};

}  // namespace

TEST_CASE("a download is tried again until it is right, and then not repeated") {
  const std::string good = reply(200, packed_abc);
  const Mirror mirror({reply(503), good.substr(0, good.size() - 5), reply(200, "a page"), good});
  const Workplace here;
  CHECK_FALSE(is_downloaded(abc, here / "cache"));
  download(mirror.url(), abc, here / "cache", without_waiting);
  CHECK(is_downloaded(abc, here / "cache"));
  CHECK(here.read("cache/abc") == "abc");
  CHECK(mirror.requests() == 4);

  download(mirror.url(), abc, here / "cache", without_waiting);
  CHECK(mirror.requests() == 4);

  here.write("cache/abc", "abd");
  download(mirror.url() + "/", abc, here / "cache", without_waiting);
  CHECK(here.read("cache/abc") == "abc");
}

TEST_CASE("a download may come in several gzip members, and padded") {
  // `printf ab | gzip -n` and `printf c | gzip -n`.
  const std::string members =
      "\x1f\x8b\x08\0\0\0\0\0\0\x03\x4b\x4c\x02\0\x6d\x48\x83\x9e\x02\0\0\0"s
      "\x1f\x8b\x08\0\0\0\0\0\0\x03\x4b\x06\0\x6f\xdf\xb9\x06\x01\0\0\0"s;
  const Mirror mirror({reply(200, members + std::string(GENERATE(0, 100), '\0'))});
  const Workplace here;
  download(mirror.url(), abc, here / "cache", without_waiting);
  CHECK(here.read("cache/abc") == "abc");
}

TEST_CASE("a download waits as long as the server asks") {
  const Mirror mirror({reply(429, "", "Retry-After: 7\r\n"), reply(503),
                       reply(503, "", "Retry-After: Thu, 01 Jan 1998 00:00:00 GMT\r\n"),
                       reply(200, packed_abc)});
  std::vector<int64_t> waits;
  const auto note = [&](std::chrono::milliseconds time) { waits.push_back(time.count()); };
  download(mirror.url(), abc, Workplace() / "cache", {.sleep = note});
  CHECK(waits == std::vector<int64_t>{7000, 1000, 2000});
}

TEST_CASE("a download that fails says why, and writes nothing") {
  const auto [answer, cause, attempts] = GENERATE(table<std::string, std::string, size_t>({
      {reply(404), "answered 404", 1},
      {reply(500), "answered 500", 4},
      {reply(429, "", "Retry-After: 3600\r\n"), "wait 3600 seconds", 1},
      {reply(503, "", "Retry-After: Fri, 01 Jan 2100 00:00:00 GMT\r\n"), "asks to wait", 1},
      {reply(200, "something else"), "digest", 4},
      {reply(200, std::string(1 << 17, 'x')), "too large", 1},
  }));
  const Mirror mirror({answer});
  const Workplace here;
  CHECK_THROWS_WITH(download(mirror.url(), abc, here / "cache", without_waiting), mentions(cause));
  CHECK(mirror.requests() == attempts);
  CHECK(is_empty(here / "cache"));
}

TEST_CASE("digits download asks its mirror for MNIST") {
  const Mirror mirror({reply(404)});
  const Workplace here;
  here.run("download --mirror " + mirror.url()).check_refused("/files/train-images-idx3-ubyte.gz");
  CHECK(is_empty(here / ".cache/tapegrad/mnist"));
}
