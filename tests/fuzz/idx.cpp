#include <tapegrad/data.hpp>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    tapegrad::data::parse_idx(bytes);
  } catch (const tapegrad::Error&) {
  }
  return 0;
}
