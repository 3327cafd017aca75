tapegrad_library(tensor USES fmt::fmt
                 PRIVATE hwy::hwy nlohmann_json::nlohmann_json spdlog::spdlog TBB::tbb ZLIB::ZLIB
                         ${CMAKE_DL_LIBS})
target_compile_options(tapegrad_tensor PRIVATE -ffp-contract=fast -fno-math-errno)
# A fused multiply-add would leave the middle of linspace(-1, 1, 81) just off zero.
set_source_files_properties(src/cpu/elementwise/ramp.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
# Without fused multiply-adds, an image is resized to the same bits on every processor, so a run still
# recognises its data.
set_source_files_properties(src/cpu/pool/resample.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
# GCC would make several copies of each tile's loop, which gain nothing.
set_source_files_properties(src/cpu/gemm/gemm.cpp PROPERTIES COMPILE_OPTIONS
                            "$<$<CXX_COMPILER_ID:GNU>:-fno-version-loops-for-strides;-fno-unswitch-loops>")
target_compile_definitions(tapegrad_tensor PRIVATE ${tapegrad_highway_targets})
# ThreadSanitizer cannot see inside libtbb, and would take its handing over of a task for a race.
set_source_files_properties(src/runtime/workers.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)

# Eigen is only headers. It is not linked as a target, so the installed package does not need it.
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
target_include_directories(tapegrad_tensor SYSTEM PRIVATE
                           $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>)
# A precompiled header does not suit files with options of their own.
set_source_files_properties(src/cpu/elementwise/ramp.cpp src/cpu/pool/resample.cpp src/cpu/gemm/gemm.cpp
                            src/runtime/workers.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
