#include <tapegrad/tensor/files.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <fstream>
#include <thread>
#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;
namespace fs = std::filesystem;

namespace {

Tensor reference_values() { return tensor({{0, 1, 2}, {3, 100, 127}}); }

NamedTensors awkward_tensors() {
  return {{"flags", tensor({true, false, true})},
          {"scalar", tensor(2.5, DType::f64)},
          {"empty", zeros({2, 0})},
          {"bytes", tensor({1, 255}, DType::u8)},
          {"turned \"é\"", kernels::transpose(reference_values(), 0, 1)},
          {"spread", kernels::expand(tensor({1.5, 2.5}), {3, 2})}};
}

std::string safetensors_with(const std::string& header, size_t data_size) {
  std::string bytes(8, '\0');
  bytes[0] = static_cast<char>(header.size());
  return bytes + header + std::string(data_size, '\0');
}

std::string npy_with(const std::string& header) {
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header +
         "12345678";
}

}  // namespace

TEST_CASE("npy and safetensors keep dtype, shape and values") {
  const TemporaryFolder folder;
  save_safetensors({awkward_tensors(), {{"note", "a\nb"}}}, folder / "all");
  const TensorFile loaded = load_safetensors(folder / "all");
  CHECK(loaded.metadata == Metadata{{"note", "a\nb"}});
  for (const auto& [name, x] : awkward_tensors()) {
    REQUIRE(loaded.find(name) != nullptr);
    check_equal(*loaded.find(name), x);
    save_npy(x, folder / "one");
    check_equal(load_npy(folder / "one"), x);
  }
  save_safetensors({}, folder / "none");
  CHECK(load_safetensors(folder / "none").tensors.empty());
}

TEST_CASE("files from NumPy and PyTorch load, whatever their element type") {
  int arrays = 0;
  for (const fs::path& path : fs::directory_iterator(test_file("reference/formats"))) {
    if (path.extension() != ".npy") continue;
    CAPTURE(path);
    check_close(load_npy(path), reference_values(), 0);
    ++arrays;
  }
  CHECK(arrays == 15);

  const TensorFile file = load_safetensors(test_file("reference/formats/types.safetensors"));
  CHECK(file.tensors.size() == 14);
  for (const auto& [name, x] : file.tensors) {
    if (name.starts_with("torch.")) check_close(x, reference_values(), 0);
  }
  check_equal(*file.find("halves"), tensor({-2.5, 65504.0, 0x1p-24, HUGE_VAL, std::nan("")}));
  check_equal(*file.find("negative"), tensor({-1, -32768}));
}

TEST_CASE("save_npy writes the bytes that NumPy does") {
  const TemporaryFolder folder;
  save_npy(reference_values(), folder / "ours");
  CHECK(read_file(folder / "ours") == read_file(test_file("reference/formats/i8-little.npy")));
}

TEST_CASE("a saved safetensors file is refused after any changed bit or any cut") {
  const TemporaryFolder folder;
  save_safetensors({{{"w", randn({3})}}, {{"key", "value"}}}, folder / "file");
  const std::string whole = read_file(folder / "file");
  for (size_t i = 0; i < whole.size(); ++i) {
    CAPTURE(i);
    CHECK_THROWS_AS(parse_safetensors(whole.substr(0, i), "cut"), Error);
    for (int bit = 0; bit < 8; ++bit) {
      std::string damaged = whole;
      damaged[i] = static_cast<char>(damaged[i] ^ (1 << bit));
      CHECK_THROWS_AS(parse_safetensors(damaged, "damaged"), Error);
    }
  }
}

TEST_CASE("a large file's checksum is the plain CRC-32 of all but its length") {
  const TemporaryFolder folder;
  const auto path = folder / "large.safetensors";
  save_safetensors({{{"x", randn({25'001})}}}, path);
  std::string bytes = read_file(path).substr(8);
  const size_t digits = bytes.find("crc32\":\"") + 8;
  const std::string claimed = bytes.substr(digits, 8);
  bytes.replace(digits, 8, "00000000");
  uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc % 2 * 0xEDB88320U);
  }
  CHECK(claimed == fmt::format("{:08x}", ~crc));
}

TEST_CASE("a checksum that another program carried over does not bind its file") {
  CHECK_NOTHROW(parse_safetensors(
      safetensors_with(R"({"__metadata__":{"tapegrad.crc32":"12345678"}})", 0), "file"));
}

TEST_CASE("bad tensor files are refused with the cause") {
  const auto entry = [](const std::string& fields) {
    parse_safetensors(safetensors_with(R"({"w":{)" + fields + "}}", 4), "file");
  };
  CHECK_THROWS_WITH(
      entry(R"("dtype":"F32","shape":[1000000000000],"data_offsets":[0,4000000000000])"),
      mentions("cut short"));
  CHECK_THROWS_WITH(entry(R"("dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0])"),
                    mentions("impossible shape"));
  CHECK_THROWS_WITH(entry(R"("dtype":"F32","shape":[1,1,1,1,1,1,1,1,1],"data_offsets":[0,4])"),
                    mentions("0 to 8"));
  CHECK_THROWS_WITH(entry(R"("dtype":"F32","shape":[2],"data_offsets":[0,4])"),
                    mentions("do not fit"));

  CHECK_THROWS_WITH(
      parse_safetensors(safetensors_with(R"({"__metadata__":{"tapegrad.version":"2"}})", 0),
                        "file"),
      mentions("version 2"));
  CHECK_THROWS_WITH(parse_safetensors("PK\3\4 a file from torch.save", "model.pt"),
                    mentions("model.pt: it is not a safetensors"));

  CHECK_THROWS_WITH(
      parse_npy(npy_with("{'descr': '|O', 'fortran_order': False, 'shape': (1,)}"), "file"),
      mentions("'|O'"));
  CHECK_THROWS_WITH(
      parse_npy(npy_with("{'descr': '<f4', 'fortran_order': False, 'shape': (9999999999,)}"),
                "file"),
      mentions("cut short"));
  CHECK_THROWS_WITH(load_npy("no/such.npy"), mentions("no/such.npy: No such file"));
}

TEST_CASE("a save that runs out of room leaves the previous file and no litter") {
  const TemporaryFolder folder;
  write_file(folder / "file", "old");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  std::string message;
  try {
    save_npy(zeros({1000}), folder / "file");
  } catch (const Error& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  CHECK_THAT(message, mentions("File too large"));
  CHECK(read_file(folder / "file") == "old");
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("saving over a file keeps its permissions and the links to it") {
  const TemporaryFolder folder;
  write_file(folder / "file", "old");
  fs::permissions(folder / "file", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(folder / "file", folder / "link");
  write_file(folder / "link", "new");
  CHECK(read_file(folder / "file") == "new");
  CHECK((fs::status(folder / "file").permissions() & fs::perms::others_all) == fs::perms::none);
}

TEST_CASE("8-bit floats load, and a tensor of no dtype is an error only if asked for") {
  const TensorFile file = load_safetensors(test_file("reference/formats/float8.safetensors"));
  for (const std::string name : {"e4m3fn", "e5m2", "e8m0fnu"})
    check_equal(*file.find(name), *file.find(name + " as f32"));
  CHECK_THROWS_WITH(file.find("complex"), mentions("C64"));
  const TemporaryFolder folder;
  CHECK_THROWS_WITH(save_safetensors(file, folder / "copy"), mentions("would be lost"));
}

#if defined(__SSE2__)
TEST_CASE("subnormal halves load under flush-to-zero") {
  const unsigned usual = _mm_getcsr();
  _mm_setcsr(usual | 0x8040);
  const TensorFile file = load_safetensors(test_file("reference/formats/types.safetensors"));
  _mm_setcsr(usual);
  CHECK(file.find("halves")->to_vector<double>()[2] == 0x1p-24);
}
#endif

TEST_CASE("the arrays of a .npz file load, and a damaged one is refused") {
  const std::string whole =
      read_file(test_file("reference/formats") / GENERATE("stored.npz", "deflated.npz"));
  const NamedTensors arrays = parse_npz(whole, "file");
  REQUIRE(arrays.size() == 4);
  CHECK(arrays[1].name == "y_train");
  check_equal(arrays[1].tensor, tensor({7, 3}, DType::u8));
  for (size_t size = 0; size + 2 < whole.size(); ++size)
    REQUIRE_THROWS_AS(parse_npz(whole.substr(0, size), "cut"), Error);
  std::string damaged = whole;
  damaged[whole.find("PK\3\4", 1) - 2] ^= 1;
  CHECK_THROWS_WITH(parse_npz(damaged, "file"), mentions("file, x_train.npy"));
}

TEST_CASE("a safetensors header is padded with spaces and names PyTorch's format") {
  const TemporaryFolder folder;
  save_safetensors({}, folder / "file");
  const std::string header = read_file(folder / "file").substr(8);
  CHECK(header.size() % 8 == 0);
  CHECK(header.find('\t') == std::string::npos);
  CHECK(header[header.find_last_not_of(' ')] == '}');
  CHECK_THAT(header, mentions(R"("format":"pt")"));
  save_safetensors({.metadata = {{"format", "np"}}}, folder / "file");
  CHECK(load_safetensors(folder / "file").metadata == Metadata{{"format", "np"}});
}

TEST_CASE("the checksum of a file of the first release still counts") {
  std::string bytes = read_file(test_file("reference/format-1/optimizer.safetensors"));
  CHECK_FALSE(parse_safetensors(bytes, "file").tensors.empty());
  bytes.back() ^= 1;
  CHECK_THROWS_WITH(parse_safetensors(bytes, "file"), mentions("checksum"));
}

TEST_CASE("saves into one folder do not clash, whatever drafts are there") {
  const TemporaryFolder folder;
  // What another container's process with our id could be writing.
  const auto theirs = [&](int i) {
    return folder / fmt::format(".tapegrad-{}-{}.partial", getpid(), i);
  };
  for (int i = 0; i < 200; ++i) std::ofstream(theirs(i)) << "theirs";
  const auto save = [&](const std::string& name) {
    for (int i = 0; i < 5; ++i) write_file(folder / name, name);
  };
  std::thread other(save, "a");
  save("b");
  other.join();
  CHECK(read_file(folder / "a") + read_file(folder / "b") == "ab");
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 202);
}

TEST_CASE("saving to /dev/stdout goes on after what the stream has") {
  const TemporaryFolder folder;
  write_file(folder / "log", "old ");
  std::fflush(stdout);
  const int usual = dup(STDOUT_FILENO), log = open((folder / "log").c_str(), O_WRONLY | O_APPEND);
  dup2(log, STDOUT_FILENO);
  std::fputs("printed ", stdout);
  write_file("/dev/stdout", "saved");
  dup2(usual, STDOUT_FILENO);
  close(usual);
  close(log);
  CHECK(read_file(folder / "log") == "old printed saved");
}

TEST_CASE("saving through a link makes its target") {
  const TemporaryFolder folder;
  fs::create_symlink("target", folder / "link");
  write_file(folder / "link", "new");
  CHECK(is_symlink(folder / "link"));
  CHECK(read_file(folder / "target") == "new");
  fs::create_symlink("loop", folder / "loop");
  CHECK_THROWS_WITH(write_file(folder / "loop", "new"), mentions("symbolic links"));
}

TEST_CASE("a read-only file is replaced only if an ordinary write could change it") {
  const TemporaryFolder folder;
  write_file(folder / "file", "old");
  fs::permissions(folder / "file", fs::perms::owner_read);
  if (std::ofstream(folder / "file", std::ios::app)) {  // as root
    write_file(folder / "file", "new");
    CHECK(read_file(folder / "file") == "new");
  } else {
    CHECK_THROWS_WITH(write_file(folder / "file", "new"), mentions("Permission denied"));
    CHECK(read_file(folder / "file") == "old");
  }
}
