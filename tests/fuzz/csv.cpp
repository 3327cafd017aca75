#include <tapegrad/data.hpp>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using tapegrad::data::CsvOptions;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  for (const CsvOptions& options :
       {CsvOptions{}, CsvOptions{.pixels = true},
        CsvOptions{.label = "y", .regression = true, .ignore = {"id"}}}) {
    try {
      tapegrad::data::parse_csv(bytes, options).all();
    } catch (const tapegrad::Error&) {
    }
  }
  return 0;
}
