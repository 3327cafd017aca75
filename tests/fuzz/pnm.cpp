#include <tapegrad/data.hpp>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (!bytes.starts_with('P')) return 0;  // other formats go to stb_image, which is not ours
  try {
    tapegrad::data::decode_picture(bytes);
  } catch (const tapegrad::Error&) {
  }
  return 0;
}
