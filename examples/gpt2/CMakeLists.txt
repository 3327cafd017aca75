find_package(CLI11 REQUIRED)
find_package(ICU COMPONENTS uc)
if(NOT ICU_FOUND)
  message(STATUS "Leaving out examples/gpt2, whose tokenizer needs ICU")
  return()
endif()

add_library(gpt2_core STATIC model.cpp tasks.cpp tokenizer.cpp)
target_include_directories(gpt2_core PUBLIC .)
target_link_libraries(gpt2_core PUBLIC tapegrad::tapegrad PRIVATE ICU::uc nlohmann_json::nlohmann_json)
tapegrad_compile_options(gpt2_core)

add_executable(gpt2 main.cpp)
target_link_libraries(gpt2 PRIVATE gpt2_core CLI11::CLI11)
tapegrad_compile_options(gpt2)
# The work happens in the libraries; optimising the command line's parser would only slow the build.
target_compile_options(gpt2 PRIVATE -O0)
