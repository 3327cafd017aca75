#include <tapegrad/tensor/npy.hpp>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  try {
    tapegrad::parse_npz({reinterpret_cast<const char*>(bytes), size}, "input");
  } catch (const tapegrad::Error&) {
    return 0;  // refusing bad input is right
  }
  return 0;
}
