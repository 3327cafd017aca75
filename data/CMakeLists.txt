tapegrad_library(data USES tapegrad::tensor PRIVATE nlohmann_json::nlohmann_json PkgConfig::libexif ZLIB::ZLIB)
target_include_directories(tapegrad_data SYSTEM PRIVATE ${STB_INCLUDE_DIR})
