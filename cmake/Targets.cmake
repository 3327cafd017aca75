# The warnings and sanitizers that every target of this project is built with.
function(tapegrad_compile_options target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic
                         $<$<BOOL:${TAPEGRAD_WARNINGS_AS_ERRORS}>:-Werror>)
  if(TAPEGRAD_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${TAPEGRAD_SANITIZE}
                           -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE -fsanitize=${TAPEGRAD_SANITIZE})
  endif()
endfunction()

# tapegrad::<name>, from src/ and include/ of the current folder. It sees the headers of the
# libraries named after USES and of no others, which keeps dependencies pointing one way.
function(tapegrad_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
  set(target tapegrad_${name})
  add_library(${target} STATIC ${sources})
  add_library(tapegrad::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  target_include_directories(${target} PRIVATE src PUBLIC
                             $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
  tapegrad_compile_options(${target})
  # Parsing these would take half the time of most files. After a precompiled header, GCC 12 cannot
  # compile vector intrinsics unless it optimises.
  if(CMAKE_BUILD_TYPE STREQUAL Release OR CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    target_precompile_headers(${target} PRIVATE <tapegrad/tensor/print.hpp> <cmath> <filesystem>
                              <functional> <map> <mutex> <optional> <unordered_map> <variant>)
  endif()
endfunction()

# A program from every source file in a folder.
function(tapegrad_program name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN})
  tapegrad_compile_options(${name})
endfunction()
