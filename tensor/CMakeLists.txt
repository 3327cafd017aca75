tapegrad_library(tensor USES fmt::fmt
                 PRIVATE hwy::hwy nlohmann_json::nlohmann_json spdlog::spdlog TBB::tbb ZLIB::ZLIB)
target_compile_options(tapegrad_tensor PRIVATE -ffp-contract=fast -fno-math-errno)
target_compile_definitions(tapegrad_tensor PRIVATE ${tapegrad_highway_targets})
